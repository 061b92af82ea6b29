import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { type Agent, type Claim, type Context, claimSchema, defineAgent, defineFleet, defineTool } from "purser";
import { SOURCES } from "../../examples/api-timeout/sources.js";

const { TEST_FLEET, TEST_PROVIDER_URL, TEST_SERVICE_URL } = process.env;

export type Said = Omit<Claim<string>, "agent">;
export interface Dispute {
  /** Each role is asked once the one before it has answered, and claims what it is given. */
  panel: [role: string, said: Said | Said[]][];
  options?: Parameters<Context["arbitrate"]>[1];
  /** The host's rule: this conclusion wins if anyone claims it. */
  ruleFor?: string;
  /** Sources that are listed, but fail when they are read again. */
  gone?: string[];
  /** No sources are given, so no evidence is weighed. */
  areOpinions?: boolean;
}

const echo = (role: string, model?: string): Agent => defineAgent({ role, model, run: (_ctx, said) => said });

// Verdicts on evidence, and people's, change a role's standing. The voters get none, so their scores stay as stated.
const claimants = [
  ...["a", "b", "c", "voter-1", "voter-2", "voter-3", "sound", "unsound"].map((role) => echo(role)),
  echo("twin-1", "small"),
  echo("twin-2", "small"),
];

const chair = defineAgent({
  role: "chair",
  delegates: claimants,
  async run(ctx, input) {
    const { panel, options, ruleFor, gone, areOpinions } = input as Dispute;
    const claims: Said[] = [];
    for (const [role, said] of panel) claims.push(...[(await ctx.delegate(role, said)) as Said | Said[]].flat());
    return ctx.arbitrate<unknown>(claims, {
      sources: areOpinions ? undefined : SOURCES,
      askPerson: false,
      rules: [(all) => all.find(({ conclusion }) => conclusion === ruleFor)?.conclusion],
      verify: gone && ((ref) => !gone.includes(ref)),
      ...options,
    });
  },
});

const registrar = defineAgent({ role: "registrar", run: (ctx) => ctx.standing() });

const policyReader = (role: string, conclusion: string, ref: string, asOf: string): Agent =>
  defineAgent({ role, output: claimSchema, run: () => ({ conclusion, evidence: [{ ref, asOf }] }) });
const policyReaders = [
  policyReader("privacy", "delete the records", "policy/this-month", "2026-03-01"),
  policyReader("archives", "keep the records", "policy/last-year", "2025-03-01"),
];
const clerk = defineAgent({
  role: "clerk",
  model: "small",
  delegates: policyReaders,
  arbiter: {
    sources: { "policy/this-month": { trust: 0.9 }, "policy/last-year": { trust: 0.9 } },
    irreversible: ["delete the records"],
  },
});

async function callService(tool: string, args: unknown): Promise<unknown> {
  return (await fetch(`${TEST_SERVICE_URL}`, { method: "POST", body: JSON.stringify({ tool, args }) })).json();
}
const runTests = async (patch: unknown): Promise<boolean> => (await callService("test", patch)) === true;
const deploy = defineTool({ name: "deploy", run: (patch) => callService("deploy", patch) });

// None of these three runs the tests.
const fixer = defineAgent({ role: "fixer", run: (ctx) => (ctx.feedback ? "second patch" : "first patch") });
const reviewer = defineAgent({ role: "reviewer", run: (_ctx, patch) => patch });
const shipper = defineAgent({ role: "shipper", tools: [deploy], run: (ctx, patch) => ctx.call(deploy, patch) });
const tester = defineAgent({
  role: "tester",
  run: (ctx, task) => ctx.step("test", () => runTests((task as { output: string }).output)),
});

/** Its input is who checks the fix: the host, or a role. */
const release = defineAgent({
  role: "release",
  delegates: [fixer, reviewer, shipper, tester],
  async run(ctx, checker) {
    const check =
      checker === "host" ? { name: "tests pass", run: runTests } : { name: "tests pass", by: String(checker) };
    const patch = await ctx.delegate(fixer, null, { acceptance: [check] });
    return ctx.delegate(shipper, await ctx.delegate(reviewer, patch));
  },
});

const provider = createOpenAICompatible({
  name: "mock",
  baseURL: `${TEST_PROVIDER_URL}`,
  supportsStructuredOutputs: true,
});

export default defineFleet({
  name: `${TEST_FLEET}`,
  agents: [chair, registrar, clerk, release, ...claimants, ...policyReaders, fixer, reviewer, shipper, tester],
  models: { small: { model: provider("small") }, large: { model: provider("large") } },
});
