import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { startContainer } from "@purser/redis-server/container";
import { expect, test, vi } from "vitest";
import { own, refusalOf } from "../redis/helpers.js";
import { freePort } from "../support/ports.js";
import { tempFolder } from "./helpers.js";

/** Stands in for Docker: `run` starts what follows the image's name, with only the variables that were passed on. */
const dockerOn = (port: number, folder: string) => `#!/bin/sh
echo "$@" >> ${folder}/arguments
case $1 in
  port) echo 127.0.0.1:${port} ;;
  run)
    until case $1 in redis:*) true ;; *) false ;; esac; do
      [ "$1" = --env ] && passed="$2=$(printenv "$2")"
      shift
    done
    shift
    exec env -i PATH="$PATH" TMPDIR=${folder} $passed "$@" --bind 127.0.0.1 --port ${port} --dir ${folder} ;;
esac`;

test("a Redis in a container takes a password, which is in no command's arguments", async () => {
  const [folder, port] = [tempFolder(), await freePort()];
  writeFileSync(join(folder, "docker"), dockerOn(port, folder), { mode: 0o700 });
  vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
  const { url } = await own(startContainer("purser-test", ["--save", ""]));

  expect(await refusalOf(`${url}?durability=off`)).toBe("opened");
  expect(await refusalOf(`redis://127.0.0.1:${port}?durability=off`)).toContain("Check the user and password");
  expect(readFileSync(join(folder, "arguments"), "utf8")).not.toContain(new URL(url).password);
});
