import type { Breaker } from "@purser/store/fleet/controls";
import type { JSX } from "preact";
import { useMay } from "../api.js";
import { count, dateTime, visible } from "../format.js";
import { act, useApi } from "../poll.js";
import { Confirm } from "../ui/confirm.js";
import { Loaded } from "../ui/loaded.js";
import { Card, Empty, Status, Table } from "../ui/parts.js";

function BreakerRow({ role, kind, name, tenant, isShared, failures, state, openUntil }: Breaker): JSX.Element {
  const mayReset = useMay("admin");
  return (
    <tr>
      <td>
        <strong>{name}</strong> <span class="muted">{kind}</span>
      </td>
      <td>
        {role} <span class="muted">{isShared ? "every tenant" : visible(tenant ?? "")}</span>
      </td>
      <td title={openUntil ? `Until ${dateTime(openUntil)}` : undefined}>
        <Status of={state} />
      </td>
      <td class="num">{count(failures)}</td>
      <td class="num">
        {mayReset && (
          <Confirm
            label="Reset"
            name={`Reset the breaker of ${name} for ${role}`}
            look="small"
            title={`Reset the breaker of ${name}?`}
            verb="Reset"
            action={() => act("/breakers/reset", { role, [kind]: name })}
          >
            <p>Calls from {role} go through again at once, whether or not it has recovered.</p>
          </Confirm>
        )}
      </td>
    </tr>
  );
}

export function Breakers(): JSX.Element {
  return (
    <Card title="Breakers">
      <Loaded from={useApi<{ items: Breaker[] }>("/breakers", 2_000)}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon="check" title="All are closed">
              A tool or model appears here when its last call failed.
            </Empty>
          ) : (
            <Table wraps columns={["Name", "Role", "State", ">Failures", ""]}>
              {items.map((one) => (
                <BreakerRow key={`${one.role} ${one.kind} ${one.name} ${one.isShared} ${one.tenant}`} {...one} />
              ))}
            </Table>
          )
        }
      </Loaded>
    </Card>
  );
}
