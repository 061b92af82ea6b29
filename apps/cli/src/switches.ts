import { parseSwitch, readSwitches, type SwitchOrigin, type SwitchScope } from "@purser/store/fleet/controls";
import type { Store } from "@purser/store/store";
import type { Advise } from "./advice.js";

/** What the switch with this key covers. */
export function coverOf(key: string): string {
  const { part, name } = parseSwitch(key) ?? {};
  return part ? `the ${part} "${name}"` : "the whole fleet";
}

export function resumeCommand(key: string, advise: Advise): string {
  const { part, name = "" } = parseSwitch(key) ?? {};
  return advise("resume", ...(part ? [`--${part}`, name] : []));
}

function originOf({ by, at }: SwitchOrigin): string {
  if (at === undefined) return "";
  return ` It was turned on${by === undefined ? "" : ` by ${JSON.stringify(by)}`} at ${new Date(at).toISOString()}.`;
}

/** A line for each kill switch that is on. */
export async function switchLines(
  store: Store,
  advise: Advise,
  state = "on",
  among?: SwitchScope[],
): Promise<string[]> {
  return [...(await readSwitches(store, among))]
    .filter(([key]) => parseSwitch(key))
    .map(
      ([key, origin]) =>
        `The kill switch is ${state} for ${coverOf(key)}, whose work is paused.${originOf(origin)} Turn it off with: ${resumeCommand(key, advise)}`,
    );
}
