import { expect, test } from "vitest";
import { promptIn } from "./commands/prompts.js";
import { withPorts } from "./isolation/hosts.js";
import { wholeCharacters } from "./pages.js";
import { sandbox } from "./sandbox.js";

test("listed hosts make a command unsafe, and all that it fetched untrusted", () => {
  const declared = (allowHosts: string[]) =>
    sandbox({ allowHosts }).tools.map(({ name, effect, access = [] }) => [name, effect, ...access].join(" "));
  expect(declared([]).join()).not.toMatch(/unsafe|untrusted|external/);
  expect(declared(["example.com"])).toEqual([
    "run_command unsafe untrusted-content external-effect",
    "read_output read untrusted-content",
    "stop_command idempotent untrusted-content",
    "read_file read untrusted-content",
    "write_file idempotent",
  ]);
});

test("a host with no port is open only on the web's", () => {
  expect(withPorts(["Example.com", "*.example.org:8443", "[::1]:81", "example.net:80"])).toEqual([
    "example.com:80",
    "example.com:443",
    "*.example.org:8443",
    "[::1]:81",
    "example.net:80",
  ]);
});

test.for([
  ...["*", "*.com", "https://example.com", "example.com/path", "example.com:99999", ""].map((host) => ({
    allowHosts: [host],
  })),
  ...["localhost", "a.localhost", "127.0.0.1", "0x7f.1", "[::1]", "0.0.0.0"].map((host) => ({ allowHosts: [host] })),
  ...["/", "relative", "/proc/1", "/tmp/", "/opt/..", "/opt/../proc"].map((path) => ({ readPaths: [path] })),
  { memoryMb: 0 },
  { memoryMB: 512 },
  { env: { "A=B": "c" } },
  { approval: "yes" },
])("the option %j is refused", (options) => {
  expect(() => sandbox(options as never)).toThrow(new RegExp(Object.keys(options)[0] as string));
});

test.for([
  ["Do you want to continue? [Y/n] ", true],
  ["Password: ", true],
  ["package name: (demo) ", true],
  ["Proceed (y/n)?\n", true],
  ["\x1b[1mPress ENTER to go on\x1b[0m\n", true],
  [">>> ", true],
  ["Listening on port 3000\n", false],
  ["Errors:\n", false],
  ["Continue? [y/N] y\nBuilding...", false],
  ["", false],
] as const)("%j looks like a prompt: %s", ([output, isPrompt]) => {
  expect(promptIn(output) !== undefined).toBe(isPrompt);
});

test("a page never ends in a part of a character", () => {
  const bytes = Buffer.from("aé€😀");
  const pages = Array.from({ length: 11 }, (_, end) => String(wholeCharacters(bytes.subarray(0, end))));
  expect(pages).toEqual(["", "a", "a", "aé", "aé", "aé", "aé€", "aé€", "aé€", "aé€", "aé€😀"]);
});
