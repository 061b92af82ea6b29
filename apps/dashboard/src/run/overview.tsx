import type { Activity } from "@purser/api/replies";
import type { JSX } from "preact";
import { count, plural, visible, words } from "../format.js";
import { Card, Table } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { RunningTool, runningIn, Source, sourcesIn } from "./activity.js";
import { Headline } from "./analysis.js";
import { Graph } from "./graph.js";
import { AgentLink, type ViewProps } from "./links.js";
import { Moments } from "./moments.js";
import { Task, Whole } from "./payload.js";

const [WARNINGS_SHOWN, LISTED] = [50, 50];

interface ListingProps {
  title: string;
  heading: string;
  of: Activity[];
  children(item: Activity): JSX.Element;
}

/** Nothing if it is empty. */
function Listing({ title, heading, of, children }: ListingProps): JSX.Element | null {
  if (of.length === 0) return null;
  return (
    <Card title={title} aside={of.length > LISTED && `The first ${LISTED} of ${count(of.length)}`}>
      <Table wraps columns={["Agent", heading]}>
        {of.slice(0, LISTED).map((item) => (
          <tr key={`${item.callId} ${item.url ?? (item.type === "source" && item.text)}`}>
            <td>
              <AgentLink id={item.agent} />
            </td>
            <td class="wrap">{children(item)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function Overview({ record, query }: ViewProps): JSX.Element {
  const { warnings, latest } = record;
  const isDone = latest.result?.stopReason === "done";
  const answer = isDone ? latest.result?.output : latest.result?.partial;
  return (
    <>
      <Headline record={record} />
      <Graph record={record} query={query} />
      <div class="columns top">
        <Card title="Input">
          <div class="padded">
            <Whole record={record} seq={1}>
              {({ payload }) => <Task input={payload.input} files={payload.files} />}
            </Whole>
          </div>
        </Card>
        <Card title={isDone || record.isLive ? "Output" : "Partial result"}>
          <div class="padded">
            {record.isLive ? <span class="muted">The run has not ended.</span> : <Value of={answer} />}
          </div>
        </Card>
      </div>
      <Moments record={record} />
      <Listing title="Running tools" heading="Tool" of={record.isLive ? runningIn(record.agents) : []}>
        {(call) => <RunningTool of={call} />}
      </Listing>
      <Listing title="Sources" heading="Source" of={sourcesIn(record.agents)}>
        {(source) => <Source of={source} />}
      </Listing>
      {warnings.length > 0 && (
        <Card
          title="Warnings"
          aside={
            warnings.length > WARNINGS_SHOWN && `The first ${WARNINGS_SHOWN} of ${plural(warnings.length, "warning")}`
          }
        >
          <Table wraps columns={["Agent", "Warning", ""]}>
            {warnings.slice(0, WARNINGS_SHOWN).map(({ agent, code, message }, index) => (
              <tr key={index}>
                <td>
                  <AgentLink id={agent} />
                </td>
                <td>{words(code)}</td>
                <td class="wrap">{visible(message)}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
    </>
  );
}
