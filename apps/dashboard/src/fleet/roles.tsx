import type { Overview } from "@purser/api/replies";
import type { JSX } from "preact";
import { countOutcomes } from "../endings.js";
import { amount, count, words } from "../format.js";
import { linkTo } from "../place.js";
import { Badge, Card, Empty, Meter, Status, Table } from "../ui/parts.js";
import { SwitchButton } from "./switches.js";

export function Roles({ roles, switches, spent: total }: Overview): JSX.Element {
  const measure = total.usd > 0 ? "usd" : "tokens";
  if (roles.length === 0) {
    return (
      <Card title="Roles">
        <Empty icon="fleet" title="No worker has started yet">
          Start one with <code>purser worker fleet.ts</code>, and its roles appear here.
        </Empty>
      </Card>
    );
  }
  return (
    <Card title="Roles" aside="Depth is the turns that are due or running. A run counts under its first role.">
      <Table
        wraps
        columns={[
          "Role",
          ">Workers",
          ">Depth",
          ">Running",
          ">Agents ended",
          ">Runs ended",
          ">Failed",
          ">Tokens",
          ">Cost",
          "Share",
          "",
        ]}
      >
        {roles.map(({ role, description, workers, due, running, runs, agents, spent }) => {
          const own = switches.find(({ scope }) => scope.role === role);
          const { all, failed } = countOutcomes(runs);
          const ofAgents = Object.entries(agents).map(([reason, value]) => `${count(value)} ${words(reason)}`);
          return (
            <tr key={role}>
              <td class="wrap" title={description}>
                <strong>{role}</strong> {own?.on && <Status of="paused" />}
              </td>
              <td class="num">{workers > 0 ? count(workers) : <Badge tone={due > 0 ? "bad" : "plain"}>none</Badge>}</td>
              <td class="num">{count(due + running)}</td>
              <td class="num">{count(running)}</td>
              <td class="num" title={ofAgents.join(", ")}>
                {count(countOutcomes(agents).all)}
              </td>
              <td class="num">{count(all)}</td>
              <td class="num">
                {failed > 0 ? (
                  <a
                    class="ink bad"
                    href={linkTo("/runs", { role, stopReason: "failed" })}
                    aria-label={`${count(failed)} failed runs of ${role}`}
                  >
                    {count(failed)}
                  </a>
                ) : (
                  0
                )}
              </td>
              <td class="num">{count(spent.tokens)}</td>
              <td class="num">{amount("usd", spent.usd)}</td>
              <td class="bar">
                <Meter share={spent[measure] / total[measure]} />
              </td>
              <td class="num">{own && <SwitchButton of={own} />}</td>
            </tr>
          );
        })}
      </Table>
    </Card>
  );
}
