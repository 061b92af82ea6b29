// The arguments of two of the three sandboxes that lie one inside another. The outer holds the helper and the library's proxy,
// the library's own cuts off the network, and the inner shows the command its files.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { MIB, type Policy } from "../options.js";
import { isLoopback } from "./hosts.js";

/** These exist only in the outer sandbox, so a killed worker leaves nothing on its disk. */
const BASE = "/.purser";
const ROOT = `${BASE}/root`;
export const OWN = `${BASE}/own`;
export const WORKSPACE = `${BASE}/workspace`;
export const TMP = `${BASE}/tmp`;

export const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
export const USER_ID = 1000;

const PROGRAMS = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share"];
/** Not all of /etc or /usr: they hold keys, and projects in /usr/src. */
const SYSTEM = [
  ...["", "/usr", "/usr/local"].flatMap((prefix) => PROGRAMS.map((name) => `${prefix}/${name}`)),
  ...["alternatives", "ld.so.cache", "ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "fonts"]
    .concat("localtime", "mime.types", "protocols", "services", "matplotlibrc")
    .map((name) => `/etc/${name}`),
];
/** The helper writes these. */
export const WRITTEN = { command: "/run/command", passwd: "/etc/passwd", group: "/etc/group", hosts: "/etc/hosts" };

const isWithin = (path: string, folder: string): boolean => path.startsWith(`${folder}/`);

function show(path: string, under = ""): string[] {
  const isLink = lstatSync(path).isSymbolicLink();
  return isLink ? ["--symlink", readlinkSync(path), under + path] : ["--ro-bind", path, under + path];
}

/** The worker's project and home are covered, even where they lie in a folder that is shown. */
function commandsRoot({ readPaths }: Policy): string[] {
  const system = SYSTEM.filter(existsSync);
  const extra = readPaths.map((path) => resolve(path));
  const own = [process.cwd(), homedir()].filter(existsSync).map((path) => realpathSync(path));
  const covered = [
    ...own.filter((path) => system.some((folder) => isWithin(path, folder))),
    ...extra.flatMap((shown) => {
      const real = realpathSync(shown);
      return own.filter((path) => isWithin(path, real)).map((path) => shown + path.slice(real.length));
    }),
  ];
  const mounts = [
    ...system.map((path) => ({ path, args: show(path, ROOT) })),
    ...covered.map((path) => ({ path, args: ["--tmpfs", ROOT + path] })),
    ...extra.map((path) => ({ path, args: ["--ro-bind", path, ROOT + path] })),
  ].sort((one, other) => one.path.length - other.path.length);
  return [
    ...["", "/proc", "/dev", "/tmp", "/workspace", "/run", "/etc", "/usr", "/usr/local"].flatMap((path) => [
      "--dir",
      ROOT + path,
    ]),
    // Left to itself, bwrap makes the folders above a mount so that only their owner can enter them.
    ...mounts.flatMap(({ path, args }) => ["--dir", ROOT + dirname(path), ...args]),
    ...covered.flatMap((path) => ["--remount-ro", ROOT + path]),
  ];
}

export function outerArguments(policy: Policy): string[] {
  const machine = readdirSync("/")
    .map((name) => `/${name}`)
    .filter((path) => !["/proc", "/dev", "/sys"].includes(path) && existsSync(path));
  // A little over the limit, so that a command which passes it can be told from one that only reaches it.
  const disk = (path: string): string[] => ["--size", String((policy.workspaceMb + 1) * MIB), "--tmpfs", path];
  return [
    ...["--die-with-parent", "--new-session", "--unshare-pid"],
    ...machine.flatMap((path) => show(path)),
    ...["--dev", "/dev", "--proc", "/proc", "--dir", BASE],
    // The kernel lets the sandboxes within mount a /proc only if one is here with nothing over any part of it.
    ...["--bind", "/proc", `${BASE}/proc`],
    ...["--tmpfs", OWN, ...disk(WORKSPACE), ...disk(TMP)],
    ...commandsRoot(policy),
    ...["--chdir", OWN],
  ];
}

function environment({ allowHosts, env }: Policy): string[] {
  // The library would have private addresses bypass its proxy, and they can be reached only through it.
  const direct = allowHosts.some(isLoopback) ? "" : "localhost,127.0.0.1,::1";
  const proxy = allowHosts.length > 0 && { NO_PROXY: direct, no_proxy: direct };
  const all = { PATH: SYSTEM_PATH, HOME: "/tmp", TMPDIR: "/tmp", LANG: "C.UTF-8", ...proxy, ...env };
  return Object.entries(all).flatMap(([name, value]) => ["--setenv", name, value]);
}

/** All is read-only but the two folders that have a size. The library's own way of hiding a folder leaves one with none. */
export function innerArguments(policy: Policy): string[] {
  const shownInTmp = policy.readPaths.map((path) => resolve(path)).filter((path) => isWithin(path, "/tmp"));
  return [
    ...["--die-with-parent", "--new-session", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"],
    ...["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox"],
    ...["--uid", String(USER_ID), "--gid", String(USER_ID)],
    ...["--bind", ROOT, "/", "--proc", "/proc", "--dev", "/dev"],
    ...["--bind", WORKSPACE, "/workspace", "--bind", TMP, "/tmp", "--bind", TMP, "/dev/shm"],
    ...shownInTmp.flatMap((path) => ["--ro-bind", ROOT + path, path]),

    ...Object.entries(WRITTEN).flatMap(([name, path]) => ["--ro-bind", `${OWN}/${name}`, path]),
    ...["/dev", "/proc", "/"].flatMap((path) => ["--remount-ro", path]),
    // The library has Java load a file of its own, which cannot be seen from here.
    ...["--unsetenv", "JAVA_TOOL_OPTIONS"],
    ...["--chdir", "/workspace", ...environment(policy)],
  ];
}

/** Where the inner sandbox mounts the files that the helper writes. It may not be able to make them itself. */
export const MOUNT_POINTS = Object.values(WRITTEN).map((path) => ROOT + path);
