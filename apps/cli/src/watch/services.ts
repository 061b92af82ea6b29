import { ProcessGroup, type ProcessGroupOptions } from "../processes/group.js";
import { apiMember, type Member, overseers } from "../processes/members.js";
import type { Outline } from "./messages.js";

/** Of what a fleet's module may put in the environment, the API reads only these. */
const READ_BY_API = /^(PURSER|AWS|OTEL)_/;

export interface ServicesOptions extends Omit<ProcessGroupOptions, "fleet" | "members" | "env"> {
  apiPort: number;
}

/** The processes that run none of the fleet's code. They outlast reloads, unless what they were started with changes. */
export class Services {
  private readonly running = new Map<string, { group: ProcessGroup; basis?: string }>();

  constructor(private readonly options: ServicesOptions) {}

  async match(outline: Outline, apiFlags: string[]): Promise<void> {
    const variables = Object.entries(outline.env).sort();
    const ofApi = variables.filter(([name]) => READ_BY_API.test(name));
    const results = await Promise.allSettled([
      this.keep("api", [apiMember(this.options.apiPort, apiFlags)], outline, ofApi),
      // A webhook's secret may be in any variable.
      this.keep("overseers", overseers(), outline, variables),
    ]);
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  private async keep(key: string, members: Member[], fleet: Outline, variables: unknown): Promise<void> {
    const basis = JSON.stringify([fleet.name, variables]);
    const earlier = this.running.get(key);
    if (earlier?.basis === basis) return;
    await earlier?.group.stop();
    if (this.options.signals.stop.aborted) return;
    const group = new ProcessGroup({ ...this.options, fleet, members, env: fleet.env });
    // With no basis until it is up, so that the next save tries again.
    this.running.set(key, { group });
    if (await group.start()) this.running.set(key, { group, basis });
  }
}
