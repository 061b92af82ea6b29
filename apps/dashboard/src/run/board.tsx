import type { BoardConflict, BoardEntry, Page } from "@purser/api/replies";
import type { JSX } from "preact";
import { withQuery } from "../api.js";
import { duration, visible } from "../format.js";
import { useApi } from "../poll.js";
import { Loaded, Pager } from "../ui/loaded.js";
import { Badge, Card, Empty, Table } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { runPath } from "./follow.js";
import { AgentLink, type ViewProps } from "./links.js";

function Why({ of: { reason, expectedVersion, version, winner } }: { of: BoardConflict }): JSX.Element {
  if (reason !== undefined) return <td class="wrap">The edit failed its check: {visible(reason)}</td>;
  return (
    <td class="wrap">
      It expected {expectedVersion === 0 ? "no entry" : `version ${expectedVersion}`}, but{" "}
      {winner ? [<AgentLink key="winner" id={winner} />, ` had written version ${version}`] : "there was none"}
    </td>
  );
}

export function Board({ record, query }: ViewProps): JSX.Element {
  const { runId, startedAt } = record.latest.run;
  const everyMs = record.isLive ? 2_000 : undefined;
  const pathOf = (list: string, after?: string): string => withQuery(runPath(runId, list), { after, limit: 50 });
  const entries = useApi<Page<BoardEntry>>(pathOf("/board", query.after), everyMs);
  const conflicts = useApi<Page<BoardConflict>>(pathOf("/board/conflicts", query.conflictsAfter), everyMs);
  const write = ({ key, value, writer }: BoardEntry | BoardConflict, at: number): JSX.Element => (
    <>
      <td class="wrap">
        <code>{visible(key)}</code>
      </td>
      <td class="wrap">
        <Value of={value} depth={1} />
      </td>
      <td>
        <AgentLink id={writer} />
      </td>
      <td class="num muted">{duration(at - startedAt)}</td>
    </>
  );
  return (
    <>
      <Card title="Entries" aside="The newest of each key">
        <Loaded from={entries}>
          {(page) => (
            <>
              {page.items.length === 0 ? (
                <Empty icon="fleet" title="Nothing has been written to the board" />
              ) : (
                <Table columns={["Key", "Value", "Writer", ">At", "Kind", ">Version"]}>
                  {page.items.map((entry) => (
                    <tr key={entry.key} class="tall">
                      {write(entry, entry.writtenAt)}
                      <td>
                        <Badge>{entry.kind}</Badge>
                      </td>
                      <td class="num">{entry.version}</td>
                    </tr>
                  ))}
                </Table>
              )}
              <Pager page={page} />
            </>
          )}
        </Loaded>
      </Card>
      <Card title="Conflicts" aside="Writes that were refused">
        <Loaded from={conflicts}>
          {(page) => (
            <>
              {page.items.length === 0 ? (
                <Empty icon="check" title="No write was refused" />
              ) : (
                <Table columns={["Key", "Refused value", "Writer", ">At", "Why"]}>
                  {page.items.map((conflict, index) => (
                    <tr key={`${query.conflictsAfter} ${index}`} class="tall">
                      {write(conflict, conflict.at)}
                      <Why of={conflict} />
                    </tr>
                  ))}
                </Table>
              )}
              <Pager page={page} name="conflictsAfter" />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
