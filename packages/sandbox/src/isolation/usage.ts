// What a command is using, as the helper's own /proc shows it.
import { readdirSync, readFileSync, statfsSync } from "node:fs";
import { MIB, type Policy } from "../options.js";
import { TMP, WORKSPACE } from "./layout.js";
import type { Limit } from "./protocol.js";

/** The helper's, the library's two and the inner sandbox's. */
const NAMESPACES_TO_COMMAND = 4;

interface Process {
  /** In /proc, of a thread that is alive. */
  folder: string;
  status: string;
}

/** A process may end at any moment. */
function orElse<Value>(read: () => Value, otherwise: Value): Value {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const textOf = (path: string): string => orElse(() => readFileSync(path, "latin1"), "");
const field = (text: string, name: string): string => new RegExp(`^${name}:\\s*(.*)`, "m").exec(text)?.[1] ?? "";
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const total = (text: string, names: string[]): number =>
  sum(names.map((name) => Number.parseInt(field(text, name), 10) || 0));
const depthOf = ({ status }: Process): number => field(status, "NSpid").split("\t").length;
const processAt = (folder: string): Process => ({ folder, status: textOf(`${folder}/status`) });
const hasMemory = ({ status }: Process): boolean => field(status, "RssAnon") !== "";

function readProcess(pid: string): Process {
  const leader = processAt(`/proc/${pid}`);
  if (hasMemory(leader)) return leader;
  // A process whose first thread has ended shows its memory only under the others.
  const threads = orElse(() => readdirSync(`/proc/${pid}/task`), []);
  return threads.map((id) => processAt(`/proc/${pid}/task/${id}`)).find(hasMemory) ?? leader;
}

/** All that are in a sandbox within the helper's. */
export function sandboxedProcesses(): Process[] {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.map(readProcess).filter((found) => depthOf(found) > 1);
}

function isOverMemory(processes: Process[], limitKb: number): boolean {
  const resident = ({ status }: Process): number => total(status, ["RssAnon", "RssShmem", "VmSwap", "VmPTE"]);
  if (sum(processes.map(resident)) <= limitKb) return false;
  // Dearer to read, but it does not count twice what a fork shares.
  const share = (found: Process): number => {
    const rollup = textOf(`${found.folder}/smaps_rollup`);
    if (field(rollup, "Pss_Anon") === "") return resident(processAt(found.folder));
    return total(rollup, ["Pss_Anon", "Pss_Shmem", "SwapPss"]) + total(found.status, ["VmPTE"]);
  };
  return sum(processes.map(share)) > limitKb;
}

export function exceededOnDisk({ workspaceMb, files }: Policy): Limit | undefined {
  const disks = [WORKSPACE, TMP].map((path) => statfsSync(path));
  if (disks.some(({ blocks, bfree, bsize }) => (blocks - bfree) * bsize > workspaceMb * MIB)) return "disk";
  // The folder itself is one.
  return disks.some((disk) => disk.files - disk.ffree - 1 > files) ? "files" : undefined;
}

export function exceeded(policy: Policy): Limit | undefined {
  const processes = sandboxedProcesses();
  const own = processes.filter((found) => depthOf(found) >= NAMESPACES_TO_COMMAND);
  // The inner sandbox's first process is not the command's.
  if (sum(own.map(({ status }) => total(status, ["Threads"]))) - 1 > policy.processes) return "processes";
  return isOverMemory(processes, policy.memoryMb * 1024) ? "memory" : exceededOnDisk(policy);
}
