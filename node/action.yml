# Generated from internal/action/actionyml by go generate ./internal/action. Do not edit.
name: kalku for JavaScript and TypeScript
description: Mutation testing for pull requests. Shows the small defects in changed JavaScript and TypeScript lines that no test would notice.
branding:
  icon: crosshair
  color: purple

inputs:
  token:
    description: Fetches the commits that the checkout lacks, and posts the review. No test gets it.
    default: ${{ github.token }}
  working-directory:
    description: The folder that the run keeps to, from the workspace.
    default: .
  scope:
    description: diff for the changed lines, or all.
    default: diff
  base:
    description: The branch, tag or commit to compare with. By default the event says.
  spells:
    description: The kinds of defect to try, separated by commas. By default run.spells says.
  fail-on:
    description: The outcomes that fail the step, separated by commas; none only advises. By default score.fail_on says.
  setup:
    description: A shell command that readies the project, in place of the usual installing of dependencies.
  budget:
    description: How long the run may take, such as 5m. What is left untried fails the step.
  shard:
    description: The part of the run that this job takes, such as 1/4.
  review:
    description: auto posts review threads when the token may, true warns when it may not, false never posts.
    default: auto
  cache:
    description: true keeps dependencies, builds, verdicts and the default branch's baseline for later jobs; false does not.
    default: "true"
  report:
    description: Where to write the JSON report. By default in the runner's temporary directory.

outputs:
  survived:
    description: How many changes no test noticed.
  killed:
    description: How many changes a test caught.
  no-coverage:
    description: How many changes are in code that no test runs.
  unmeasured:
    description: How many files have code in scope that could not be measured.
  score:
    description: killed / (killed + survived), from 0 to 1; empty when both are 0.
  report:
    description: The path of the JSON report.

runs:
  using: docker
  # The runner builds no target, so from a branch this is the full image. A release pins the target node.
  image: ../Dockerfile
