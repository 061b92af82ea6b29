import { agentEnded } from "@purser/core";
import type { Capability } from "@purser/store/agent/steps";
import { breakerName, switchName } from "@purser/store/fleet/controls";
import type { Tripwires } from "@purser/store/fleet/presence";
import type { Step } from "./step.js";

export interface Call {
  shard: number;
  ref: string;
  role: string;
  tenant?: string;
  step: Step;
  controller: AbortController;
}

export function switchesOver(role: string, capability?: Capability): string[] {
  const ofCapability = capability ? [switchName({ [capability.kind]: capability.name })] : [];
  return [switchName({}), switchName({ role }), ...ofCapability];
}

/** An unsafe call is left to finish, since its outcome would be unknown; a model's, since it is paid for. */
function breakersOver({ role, tenant, step: { capability, isUnsafe } }: Call): string[] {
  if (capability?.kind !== "tool" || isUnsafe) return [];
  return [breakerName({ role, tenant, ...capability }), breakerName({ role, isShared: true, ...capability })];
}

/** A worker's calls, each until it has been reported. One can outlive its turn. */
export class CallsInFlight {
  private readonly calls = new Map<Promise<void>, Call>();

  track(reported: Promise<void>, call: Call): void {
    this.calls.set(reported, call);
    void reported.finally(() => this.calls.delete(reported));
  }

  /** Covers only the calls that are in flight now: one that begins later has passed a newer check. */
  tripwires(shard: number): Tripwires {
    const calls = [...this.calls.values()].filter((call) => shard === 0 || call.shard === shard);
    const own = calls.filter((call) => call.shard === shard);
    // Shard 0 has the switches for all, so they work even for a call whose own shard is down.
    const switchesOf = ({ role, step }: Call): string[] => (shard === 0 ? switchesOver(role, step.capability) : []);
    const othersOf = (call: Call): string[] => (call.shard === shard ? [call.ref, ...breakersOver(call)] : []);
    return {
      switches: [...new Set(calls.flatMap(switchesOf))],
      breakers: [...new Set(own.flatMap(breakersOver))],
      // An unsafe call runs on when its turn is lost, and this worker then gets no signal of a cancel.
      instances: [...new Set(own.filter(({ step }) => step.isUnsafe).map(({ ref }) => ref))],
      onTripped(tripped) {
        for (const call of calls) {
          const causes = [...switchesOf(call), ...othersOf(call)].filter((name) => tripped.has(name));
          if (causes.length > 0) call.controller.abort(causes.includes(call.ref) ? agentEnded() : undefined);
        }
      },
    };
  }

  /** Aborts the calls of an instance that has ended, or all. */
  abort(ref?: string): void {
    for (const call of this.calls.values()) {
      if (ref === undefined) call.controller.abort();
      else if (call.ref === ref) call.controller.abort(agentEnded());
    }
  }

  async settled(): Promise<void> {
    while (this.calls.size > 0) await Promise.all(this.calls.keys());
  }
}
