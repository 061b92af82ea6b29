import type { Overview } from "@purser/api/replies";
import type { JSX } from "preact";
import { count } from "../format.js";
import { Badge, Card, Notice, Table } from "../ui/parts.js";

export function Shards({ shards }: Overview): JSX.Element | null {
  if (shards.length < 2) return null;
  return (
    <Card title="Shards" aside="Each run lives on one">
      <Table wraps columns={["Shard", "State", "Node", "Key prefix", ">Live runs"]}>
        {shards.map(({ shard, isUp, node = "unknown", prefix, live }) => (
          <tr key={shard}>
            <td>
              <strong>{shard}</strong>
            </td>
            <td>{isUp ? <Badge tone="good">up</Badge> : <Badge tone="bad">down</Badge>}</td>
            <td>{node}</td>
            <td>
              <code class="muted">{prefix}</code>
            </td>
            <td class="num">{live === undefined ? "unknown" : count(live)}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function OutageNotice({ down = [] }: { down?: string[] }): JSX.Element | null {
  if (down.length === 0) return null;
  const isOne = down.length === 1;
  const names = new Intl.ListFormat("en").format(down);
  return (
    <Notice tone="bad" title={isOne ? `Shard ${names} is down.` : `Shards ${names} are down.`}>
      {isOne ? "Its" : "Their"} runs wait, and the lists and figures here leave them out.
    </Notice>
  );
}
