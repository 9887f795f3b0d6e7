package engine_test

import "testing"

// Each script is a test of its own, so that one can be run, or skipped, by itself.

func TestARunTellsAllThatItKnows(t *testing.T)                  { play(t) }
func TestOnlyTheFirstTenTestsAreNamed(t *testing.T)             { play(t) }
func TestEachStatusHasItsOutcome(t *testing.T)                  { play(t) }
func TestAFaultOfTheWorkerGetsASecondTry(t *testing.T)          { play(t) }
func TestAWorkerIsRefreshedOrElseReplaced(t *testing.T)         { play(t) }
func TestAHangIsTriedAgainOnItsOwnTest(t *testing.T)            { play(t) }
func TestASurvivorMeetsEveryTestThatCouldSeeIt(t *testing.T)    { play(t) }
func TestStatefulTestsRunOnceInTheirOrder(t *testing.T)         { play(t) }
func TestTestsThatCannotKillAreSkippedAndSaySo(t *testing.T)    { play(t) }
func TestAKillNeedsAControlThatPasses(t *testing.T)             { play(t) }
func TestAFlakyKillerLosesItsEarlierKills(t *testing.T)         { play(t) }
func TestATestThatNeedsCompanyGetsIt(t *testing.T)              { play(t) }
func TestTheLikeliestKillerRunsFirst(t *testing.T)              { play(t) }
func TestACrashHidesNoKiller(t *testing.T)                      { play(t) }
func TestARaceIsCastThreeTimes(t *testing.T)                    { play(t) }
func TestAKillBesideOtherWorkersIsRepeatedAlone(t *testing.T)   { play(t) }
func TestWorkersShareTheCasts(t *testing.T)                     { play(t) }
func TestFailingAndFlakyTestsJudgeNothing(t *testing.T)         { play(t) }
func TestAnUnsoundBaselineIsRefused(t *testing.T)               { play(t) }
func TestAWorkersRefusalEndsOnlyItsProject(t *testing.T)        { play(t) }
func TestUnsoundSitesAreRefused(t *testing.T)                   { play(t) }
func TestARunWithNothingToCastSaysWhy(t *testing.T)             { play(t) }
func TestOnlyChangedLinesAreInScope(t *testing.T)               { play(t) }
func TestProjectsAreFoundByTheirManifests(t *testing.T)         { play(t) }
func TestAPlugInComesBeforeABuiltInLanguage(t *testing.T)       { play(t) }
func TestBuildOutputIsNotCopied(t *testing.T)                   { play(t) }
func TestWaiversApplyWhileTheyMatch(t *testing.T)               { play(t) }
func TestARatchetHoldsAWholeRun(t *testing.T)                   { play(t) }
func TestALimitIsSharedAndTriesEachLineFirst(t *testing.T)      { play(t) }
func TestAnEditSparesTheVerdictsThatDidNotEnterIt(t *testing.T) { play(t) }
func TestAVerdictRestsOnItsTestsAndItsPlace(t *testing.T)       { play(t) }
func TestAnUnchangedProjectStartsNoWorker(t *testing.T)         { play(t) }
func TestASessionKeepsItsWorkersWhileItMay(t *testing.T)        { play(t) }
func TestASessionStartsColdWhenItMust(t *testing.T)             { play(t) }
func TestALoosenedTestIsBlamed(t *testing.T)                    { play(t) }
func TestATestEditedWithItsCodeIsNoAdvice(t *testing.T)         { play(t) }
func TestAdviceThatCannotBeMeasuredOnlyWarns(t *testing.T)      { play(t) }
func TestAdviceIsASample(t *testing.T)                          { play(t) }
func TestAnotherFrameworksReportIsImported(t *testing.T)        { play(t) }
func TestAnotherFrameworkIsDriven(t *testing.T)                 { play(t) }
func TestNoRunWaitsForAWorkerThatDoesNotStart(t *testing.T)     { play(t) }
func TestWhatAWorkerHoldsOrLeavesHarmsNoCast(t *testing.T)      { play(t) }
func TestPatienceRunsOut(t *testing.T)                          { play(t) }
func TestAnInterruptedCheckOfTestsSaysSoOnce(t *testing.T)      { play(t) }
func TestAKeptLeadIsAskedForWhatTheCacheLacks(t *testing.T)     { play(t) }
func TestAVerdictRestsOnMoreThanItsCastEntered(t *testing.T)    { play(t) }
func TestOnlyTheSameTestsShareAControl(t *testing.T)            { play(t) }
func TestSitesHaveOneOrderAndOneName(t *testing.T)              { play(t) }
