import { readdirSync, readFileSync } from "node:fs";
import { commandFor, purserCommand } from "../advice.js";

/** The support desk and its page, as the build has gathered them. */
export function chatStarter(): Record<string, string> {
  const folder = new URL("../chat-starter/", import.meta.url);
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder), "utf8")]));
}

export function chatSteps(): string[] {
  return [
    "Install the page's libraries, and start the fleet. It needs no API key, and prints the URL of its Redis:",
    "",
    "  npm install",
    `  ${purserCommand()} up fleet.ts --watch`,
    "",
    "Then, in another terminal, with REDIS_URL set to that URL:",
    "",
    `  ${commandFor("run-test.js")} server.ts`,
    "",
    "Ask for a refund of the espresso machine, and approve it on the dashboard.",
    "No model is called yet: keyword rules stand in for one. To use a real one, follow the comment in fleet.ts.",
  ];
}
