// Gets a Redis from the machine's package manager. Only a checkout does this; the installed package never does.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { onPath, SetupError, say, succeeds } from "./shell.mjs";

const DOCKER_TIMEOUT_MS = 10_000;

function hasServer() {
  return onPath("redis-server") || onPath("valkey-server");
}

function works(program, ...args) {
  return spawnSync(program, args, { stdio: "ignore", timeout: DOCKER_TIMEOUT_MS }).status === 0;
}

function agrees(question) {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    terminal.once("close", () => resolve(false));
    terminal.question(`purser: ${question} [y/N] `, (answer) => {
      resolve(/^y(es)?$/i.test(answer.trim()));
      terminal.close();
    });
  });
}

/** Each way to install that this machine offers, the least intrusive first. */
async function* installers(prefix) {
  for (const conda of ["micromamba", "conda"].filter(onPath)) {
    // An install that was cut short leaves a folder that conda will not reuse.
    rmSync(prefix, { recursive: true, force: true });
    const from = ["--override-channels", "--channel", "conda-forge"];
    yield [[conda, "create", "--yes", "--quiet", "--prefix", prefix, ...from, "redis-server"]];
  }
  if (onPath("brew")) yield [["brew", "install", "redis"]];
  if (!onPath("apt-get")) return;
  const apt = [
    ["apt-get", "update"],
    ["apt-get", "install", "--yes", "redis-server"],
  ];
  if (process.getuid() === 0) yield apt;
  else if (onPath("sudo") && (await agrees("Install redis-server for the whole machine, with sudo apt-get?"))) {
    yield apt.map((command) => ["sudo", ...command]);
  }
}

/**
 * Sees to it that a server is on this process's PATH, or that Docker can run one.
 * @param {string} root
 */
export async function ensureRedis(root) {
  if (hasServer()) return;
  const prefix = join(root, ".tools/redis");
  process.env.PATH = [process.env.PATH, join(prefix, "bin")].join(delimiter);
  if (works("redis-server", "--version") || works("docker", "version")) return;
  // An install would not help: the suite's set-up is about to say that Docker is missing.
  if (process.env.PURSER_TEST_REDIS === "container") return;

  say("Found no Redis and no running Docker.");
  for await (const commands of installers(prefix)) {
    const installed = commands.every((command) => {
      say(`Installing Redis: ${command.join(" ")}`);
      return succeeds(command, root);
    });
    if (installed && hasServer()) return;
    say("That did not install Redis.");
  }
  const command = process.platform === "darwin" ? "brew install redis" : "sudo apt-get install redis-server";
  throw new SetupError(`Install Redis 7 or later (for example: ${command}) or start Docker, then run this again.`);
}
