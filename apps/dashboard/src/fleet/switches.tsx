import type { Overview } from "@purser/api/replies";
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { Caller, useMay } from "../api.js";
import { dateTime, plural, visible } from "../format.js";
import { act } from "../poll.js";
import { Confirm } from "../ui/confirm.js";
import { Icon } from "../ui/icon.js";
import { Notice } from "../ui/parts.js";

export type Switch = Overview["switches"][number];

function subjectOf({ scope }: Switch): string {
  return `the ${Object.entries(scope)[0]?.join(" ") ?? "fleet"}`;
}

export function SwitchButton({ of }: { of: Switch }): JSX.Element | null {
  const subject = subjectOf(of);
  const isFleet = Object.keys(of.scope).length === 0;
  const verb = of.on ? "Resume" : "Pause";
  if (!useMay("admin")) return null;
  return (
    <Confirm
      label={isFleet ? [<Icon key="icon" name="power" />, `${verb} ${subject}`] : verb}
      name={`${verb} ${subject}`}
      look={isFleet ? (of.on ? "solid" : "ink bad") : "small"}
      title={`${verb} ${subject}?`}
      verb={verb}
      danger={!of.on}
      action={() => act(of.on ? "/switches/resume" : "/switches/kill", of.scope)}
    >
      <p>
        {of.on
          ? "This turns its kill switch off. Paused work goes on from where it stopped, and spends again."
          : "This turns its kill switch on. Its calls in flight are aborted in every worker, and its work waits until you resume it. Deadlines keep running."}
      </p>
    </Confirm>
  );
}

export function Terminate({ live }: { live: number }): JSX.Element | null {
  const { fleet } = useContext(Caller);
  async function terminate(fields: FormData): Promise<void> {
    if (String(fields.get("fleet")).trim() !== fleet) throw new Error(`That is not the fleet's name. Type ${fleet}.`);
    await act("/switches/terminate", {});
  }
  if (!useMay("admin")) return null;
  return (
    <Confirm label="End every run" title="End every run?" verb="End them" danger action={terminate}>
      <p>
        The fleet has {plural(live, "live run")}. Each ends as killed, with its partial results, and cannot be resumed.
        The kill switch stays on.
      </p>
      <label>
        <span>
          Type <code>{fleet}</code> to confirm
        </span>
        <input name="fleet" required autocomplete="off" />
      </label>
    </Confirm>
  );
}

function originOf({ by, at }: Switch): string {
  return at === undefined ? "" : ` (set ${by === undefined ? "" : `by ${visible(by)} `}on ${dateTime(at)})`;
}

export function KillNotice({ switches }: { switches: Switch[] }): JSX.Element | null {
  const on = switches.filter(({ on }) => on);
  if (on.length === 0) return null;
  return (
    <Notice tone="warn" title="The kill switch is on">
      for {on.map((one) => subjectOf(one) + originOf(one)).join(", ")}. That work waits until it is resumed.
    </Notice>
  );
}
