import { Command } from "commander";
import { addAnalysis } from "./program/analysis.js";
import { addApprovals } from "./program/approvals.js";
import { addAuthoring } from "./program/authoring.js";
import { addControls } from "./program/controls.js";
import { addDemos } from "./program/demos.js";
import { addEvals } from "./program/evals.js";
import { addLive } from "./program/live.js";
import { addMemory } from "./program/memory.js";
import { addProcesses } from "./program/processes.js";
import { addReports } from "./program/reports.js";
import { addRuns } from "./program/runs.js";
import { addServing } from "./program/serving.js";
import { addStudies } from "./program/studies.js";
import { addTimed } from "./program/timed.js";
import { say } from "./terminal.js";

/** A command's code is imported only when it is the one to run, which keeps `--help` and every start quick. */
export function createProgram({ version, description }: { version: string; description: string }): Command {
  const program = new Command("purser")
    .description(description)
    .version(version)
    .exitOverride()
    .configureOutput({
      outputError: (text) =>
        say(
          text
            .trim()
            .replace(/^error/, "purser")
            .replaceAll("\n", " "),
        ),
    });
  const groups = [
    addAuthoring,
    addRuns,
    addLive,
    addProcesses,
    addServing,
    addReports,
    addStudies,
    addEvals,
    addAnalysis,
    addControls,
    addApprovals,
    addMemory,
    addTimed,
    addDemos,
  ];
  for (const addGroup of groups) addGroup(program);
  return program;
}
