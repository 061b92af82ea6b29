import type { BoardConflict, BoardEntry, Page } from "@purser/api/replies";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { withQuery } from "../api.js";
import { count, duration, visible } from "../format.js";
import { useApi } from "../poll.js";
import { Loaded, Pager } from "../ui/loaded.js";
import { Badge, Card, Empty, Table } from "../ui/parts.js";
import { Value } from "../ui/value.js";
import { useAppended } from "./appended.js";
import { runPath } from "./follow.js";
import { AgentLink, type ViewProps } from "./links.js";

const [APPENDED_SHOWN, MORE] = [20, 100];

function Appended({ record, to }: Pick<ViewProps, "record"> & { to: BoardEntry }): JSX.Element {
  const { runId, startedAt } = record.latest.run;
  const { key, version } = to;
  const [wanted, setWanted] = useState(APPENDED_SHOWN);
  return (
    <Loaded from={useAppended(runId, key, Math.min(version, wanted))}>
      {(values) => (
        <>
          <ol class="appended">
            {(values.length > 0 ? values : [to]).map(({ version, value, writer, writtenAt }) => (
              <li key={version}>
                <div class="muted">
                  {version}. {visible(writer)}, at {duration(writtenAt - startedAt)}
                </div>
                <Value of={value} depth={1} />
              </li>
            ))}
          </ol>
          {version > wanted && (
            <button type="button" class="link" onClick={() => setWanted(wanted + MORE)}>
              {count(version - wanted)} more
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}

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
  const everyMs = record.isLive ? 1_000 : undefined;
  const pathOf = (list: string, after?: string): string => withQuery(runPath(runId, list), { after, limit: 50 });
  const entries = useApi<Page<BoardEntry>>(pathOf("/board", query.after), everyMs);
  const conflicts = useApi<Page<BoardConflict>>(pathOf("/board/conflicts", query.conflictsAfter), everyMs);
  const write = ({ key, value, writer }: BoardEntry | BoardConflict, at: number, all?: JSX.Element): JSX.Element => (
    <>
      <td class="wrap">
        <code>{visible(key)}</code>
      </td>
      <td class="wrap">{all ?? <Value of={value} depth={1} />}</td>
      <td>
        <AgentLink id={writer} />
      </td>
      <td class="num muted">{duration(at - startedAt)}</td>
    </>
  );
  return (
    <>
      <Card title="Entries" aside="The newest of each key, or all that was appended to it">
        <Loaded from={entries}>
          {(page) => (
            <>
              {page.items.length === 0 ? (
                <Empty icon="fleet" title="Nothing has been written to the board" />
              ) : (
                <Table wraps columns={["Key", "Value", "Writer", ">At", "Kind", ">Version"]}>
                  {page.items.map((entry) => (
                    <tr key={entry.key} class="tall">
                      {write(
                        entry,
                        entry.writtenAt,
                        entry.kind === "hypothesis" && entry.version > 1 ? (
                          <Appended record={record} to={entry} />
                        ) : undefined,
                      )}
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
                <Table wraps columns={["Key", "Refused value", "Writer", ">At", "Why"]}>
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
