import type { Outline } from "@purser/api/replies";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { count, duration, plural, visible } from "../format.js";
import { adjust, linkWith } from "../place.js";
import { Choice, Search } from "../ui/filters.js";
import { Icon } from "../ui/icon.js";
import { Rows } from "../ui/rows.js";
import { KINDS, Kind, pick, type ViewProps } from "./links.js";

export function Envelopes({ record, query: { search = "", party, kind, seq } }: ViewProps): JSX.Element {
  const items = useMemo(() => {
    const part = search.trim().toLowerCase();
    const mentions = ({ sender, recipient, preview }: Outline): boolean =>
      !part || `${sender}\n${recipient}\n${preview}`.toLowerCase().includes(part);
    const involves = ({ sender, recipient }: Outline): boolean => !party || sender === party || recipient === party;
    return record.envelopes.filter((one) => one.kind === (kind ?? one.kind) && involves(one) && mentions(one));
  }, [record.revision, search, party, kind]);
  const head = (
    <>
      <span class="num">#</span>
      <span class="num wide">At</span>
      <span>Kind</span>
      <span>From → to</span>
      <span class="wide">Says</span>
      <span class="num wide">Cause</span>
      <span class="num wide">Tokens</span>
    </>
  );
  return (
    <>
      <div class="toolbar">
        <Search name="search" label="Find an agent or words" />
        <Choice name="kind" label="Kind" options={KINDS} />
        {party && (
          <a class="button" href={linkWith({ party: undefined })} title="Remove this filter">
            <span class="cut">To and from {visible(party)}</span>
            <Icon name="close" />
          </a>
        )}
        <span class="muted">{plural(items.length, "envelope")}</span>
      </div>
      <Rows
        label="Envelopes"
        layout="envelopes"
        head={head}
        items={items}
        selected={seq ? items.findIndex((one) => one.seq === Number(seq)) : -1}
        onSelect={(one) => adjust(pick({ seq: one.seq }))}
      >
        {(one) => (
          <>
            <span class="num muted">{one.seq}</span>
            <span class="num muted wide">{duration(one.at - record.latest.run.startedAt)}</span>
            <span>
              <Kind of={one} />
            </span>
            <span class="cut">
              {visible(one.sender)} <span class="muted">→</span> {visible(one.recipient)}
            </span>
            <span class="cut muted wide">{visible(one.preview)}</span>
            <span class="num muted wide">{one.causation_id && `#${record.message(one.causation_id)?.seq ?? "?"}`}</span>
            <span class="num wide">{one.tokens !== 0 && count(one.tokens)}</span>
          </>
        )}
      </Rows>
    </>
  );
}
