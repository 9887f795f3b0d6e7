package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// Each script is a test of its own, so that one can be run, or skipped, by itself.

func TestARunTellsAllThatItKnows(t *testing.T)                    { play(t) }
func TestOnlyTheFirstTenTestsAreNamed(t *testing.T)               { play(t) }
func TestEachStatusHasItsOutcome(t *testing.T)                    { play(t) }
func TestAFaultOfTheWorkerGetsASecondTry(t *testing.T)            { play(t) }
func TestAWorkerIsRefreshedOrElseReplaced(t *testing.T)           { play(t) }
func TestAHangIsTriedAgainOnItsOwnTest(t *testing.T)              { play(t) }
func TestASurvivorMeetsEveryTestThatCouldSeeIt(t *testing.T)      { play(t) }
func TestStatefulTestsRunOnceInTheirOrder(t *testing.T)           { play(t) }
func TestTestsThatCannotKillAreSkippedAndSaySo(t *testing.T)      { play(t) }
func TestAKillNeedsAControlThatPasses(t *testing.T)               { play(t) }
func TestAFlakyKillerLosesItsEarlierKills(t *testing.T)           { play(t) }
func TestAnOrderDependentTestRunsWithItsSuite(t *testing.T)       { play(t) }
func TestAnOutdatedVerdictSuggestsTheFirstTests(t *testing.T)     { play(t) }
func TestTheLikeliestKillerRunsFirst(t *testing.T)                { play(t) }
func TestACrashHidesNoKiller(t *testing.T)                        { play(t) }
func TestARaceIsCastThreeTimes(t *testing.T)                      { play(t) }
func TestAKillBesideOtherWorkersIsRepeatedAlone(t *testing.T)     { play(t) }
func TestWorkersShareTheCasts(t *testing.T)                       { play(t) }
func TestFailingAndFlakyTestsJudgeNothing(t *testing.T)           { play(t) }
func TestAnUnsoundBaselineIsRefused(t *testing.T)                 { play(t) }
func TestAWorkersRefusalEndsOnlyItsProject(t *testing.T)          { play(t) }
func TestUnsoundSitesAreRefused(t *testing.T)                     { play(t) }
func TestARunWithNothingToCastSaysWhy(t *testing.T)               { play(t) }
func TestOnlyChangedLinesAreInScope(t *testing.T)                 { play(t) }
func TestProjectsAreFoundByTheirManifests(t *testing.T)           { play(t) }
func TestAPlugInComesBeforeABuiltInLanguage(t *testing.T)         { play(t) }
func TestBuildOutputIsNotCopied(t *testing.T)                     { play(t) }
func TestWaiversApplyWhileTheyMatch(t *testing.T)                 { play(t) }
func TestARatchetHoldsAWholeRun(t *testing.T)                     { play(t) }
func TestALimitIsSharedAndTriesEachLineFirst(t *testing.T)        { play(t) }
func TestAnEditSparesTheVerdictsThatDidNotEnterIt(t *testing.T)   { play(t) }
func TestAVerdictRestsOnItsTestsAndItsPlace(t *testing.T)         { play(t) }
func TestAnUnchangedProjectStartsNoWorker(t *testing.T)           { play(t) }
func TestASessionKeepsItsWorkersWhileItMay(t *testing.T)          { play(t) }
func TestASessionStartsColdWhenItMust(t *testing.T)               { play(t) }
func TestALoosenedTestIsBlamed(t *testing.T)                      { play(t) }
func TestATestEditedWithItsCodeIsNoAdvice(t *testing.T)           { play(t) }
func TestAdviceThatCannotBeMeasuredOnlyWarns(t *testing.T)        { play(t) }
func TestAdviceIsASample(t *testing.T)                            { play(t) }
func TestAnotherFrameworksReportIsImported(t *testing.T)          { play(t) }
func TestAnotherFrameworkIsDriven(t *testing.T)                   { play(t) }
func TestNoRunWaitsForAWorkerThatDoesNotStart(t *testing.T)       { play(t) }
func TestWhatAWorkerHoldsOrLeavesHarmsNoCast(t *testing.T)        { play(t) }
func TestOptionalWaitsRunOut(t *testing.T)                        { play(t) }
func TestAnInterruptedCheckOfTestsSaysSoOnce(t *testing.T)        { play(t) }
func TestAKeptLeadIsAskedForWhatTheCacheLacks(t *testing.T)       { play(t) }
func TestAVerdictRestsOnMoreThanItsCastEntered(t *testing.T)      { play(t) }
func TestOnlyTheSameTestsShareAControl(t *testing.T)              { play(t) }
func TestSitesHaveOneOrderAndOneName(t *testing.T)                { play(t) }
func TestAKillIsVoidWhenItsTestHasGoneRed(t *testing.T)           { play(t) }
func TestABystanderNeedsFarMoreEvidence(t *testing.T)             { play(t) }
func TestACheckAtTheEndOfASuiteNeedsAllItsTests(t *testing.T)     { play(t) }
func TestATestThatSkipsItselfHasNotPassed(t *testing.T)           { play(t) }
func TestAHangHidesNoKiller(t *testing.T)                         { play(t) }
func TestOnlyAFlakyTestLeavesNoVerdict(t *testing.T)              { play(t) }
func TestTheCacheStandsAsideWhenItMust(t *testing.T)              { play(t) }
func TestABudgetThatEndsBetweenProjectsMayPass(t *testing.T)      { play(t) }
func TestEveryChangedLineIsAccountedFor(t *testing.T)             { play(t) }
func TestAWorkerDeclaresItsSpellsAndGetsTheBaseline(t *testing.T) { play(t) }
func TestAKnownFailureJudgesNothingAndFailsNoRun(t *testing.T)    { play(t) }

func TestUnreachedCodeIsCheckedByPatching(t *testing.T)                   { play(t) }
func TestATestThatFailsOnlyInTheWorkersBuildJudgesByPatches(t *testing.T) { play(t) }
func TestAnOptionalLanguageFailsNoRunOfAnother(t *testing.T)              { play(t) }
func TestASavedBaselineSparesTheTestsThatAnEditCannotAffect(t *testing.T) { play(t) }
func TestAnEditToATestFileSparesTheVerdictsOfOthers(t *testing.T)         { play(t) }
func TestIgnoredPathsCanBeLeftOut(t *testing.T)                           { play(t) }
func TestDoctorFailsWhereARunWould(t *testing.T)                          { play(t) }
func TestAWitnessProvesASurvivorAndItsTestIsChecked(t *testing.T)         { play(t) }
func TestNoGatePassesForLackOfASearch(t *testing.T)                       { play(t) }
func TestSurvivorsShareTheirWideRun(t *testing.T)                         { play(t) }
func TestOnlyUntracedTestsCheckUnreachedCode(t *testing.T)                { play(t) }
func TestARaceThatFailsSomeTestEveryTimeIsKilled(t *testing.T)            { play(t) }
func TestTheSameProgramIsOneFinding(t *testing.T)                         { play(t) }
func TestACommentWaivesItsLineOrTheDeclarationBelow(t *testing.T)         { play(t) }

func TestEveryScriptIsPlayedAndSaysWhatItShows(t *testing.T) {
	list, err := os.ReadFile("scripts_test.go")
	must(t, err)
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		script, err := txtar.ParseFile(file)
		must(t, err)
		if !strings.Contains(string(list), "func Test"+strings.TrimSuffix(filepath.Base(file), ".txtar")+"(") || !strings.HasSuffix(string(script.Comment), ".\n\n") {
			t.Errorf("%s needs a test here, and a sentence at its top", file)
		}
	}
}
