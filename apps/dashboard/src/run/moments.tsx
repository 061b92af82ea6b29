import type { Moment } from "@purser/api/replies";
import type { JSX } from "preact";
import { count, DIMENSIONS, duration, visible, withUnit } from "../format.js";
import { Badge, Card, Table } from "../ui/parts.js";
import { AgentLink } from "./links.js";
import type { RunRecord } from "./record.js";

const SHOWN = 50;
const CLIENT = "@client";

const LABELS: Partial<Record<Moment["type"], string>> = {
  reply_stopped: "Reply stopped",
  waiting: "Began to wait for",
  emit: "Event",
  extended: "Extended by",
  parked: "Parked",
};

function detailOf({ text = "", added }: Moment): string {
  if (!added) return visible(text);
  const amounts = DIMENSIONS.map((dimension) => added[dimension] && withUnit(dimension, added[dimension]));
  return [...amounts, added.timeoutMs && duration(added.timeoutMs)].filter(Boolean).join(", ");
}

function Fate({ record, of: { type, to, id } }: { record: RunRecord; of: Moment }): JSX.Element | null {
  if (type !== "message" || to === CLIENT) return null;
  const fate = record.fates.get(id);
  if (fate === "message_too_late") return <Badge tone="warn">too late</Badge>;
  return fate ? <Badge tone="good">read</Badge> : <Badge>not read yet</Badge>;
}

/** What has reached the run from outside, and what it has waited for. Nothing if there is none. */
export function Moments({ record }: { record: RunRecord }): JSX.Element | null {
  const { moments } = record;
  if (moments.length === 0) return null;
  const first = Math.max(0, moments.length - SHOWN);
  return (
    <Card title="Messages and events" aside={moments.length > SHOWN && `The last ${SHOWN} of ${count(moments.length)}`}>
      <Table wraps columns={["From", "What", ""]}>
        {moments.slice(first).map((moment, index) => (
          <tr key={first + index}>
            <td>{moment.agent === CLIENT ? "The client" : <AgentLink id={moment.agent} />}</td>
            <td>
              {LABELS[moment.type] ?? (moment.to === CLIENT ? "Reply" : `Message to ${visible(moment.to ?? "")}`)}
            </td>
            <td class="wrap">
              <span class="value">{detailOf(moment)}</span> <Fate record={record} of={moment} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
