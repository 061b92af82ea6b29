import type { Artifacts, Range } from "@purser/core";
import { checkedRange } from "@purser/store/run/artifacts";
import type { Scope } from "../runtime/scope.js";
import { runStep } from "./user-step.js";

/** Content stays out of the journal: it never changes, and the run keeps it, so a replay reads it again. */
export function artifactSteps(scope: Scope): Artifacts {
  const { artifacts } = scope;
  return {
    put(given) {
      // A copy, since the step runs later.
      const content = given instanceof Uint8Array ? Uint8Array.from(given) : given;
      return runStep(scope, "put artifact", () => artifacts.put(content), { isInternal: true }) as Promise<string>;
    },
    async get<Content>(ref: string, given: Range = {}) {
      const range = checkedRange(given);
      const extras = { fingerprint: [ref], isInternal: true, load: () => artifacts.get(ref, range) };
      return (await runStep(scope, "get artifact", () => artifacts.lengthOf(ref), extras)) as Content;
    },
  };
}
