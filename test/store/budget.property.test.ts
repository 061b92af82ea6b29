import { randomUUID } from "node:crypto";
import { auditRun } from "@purser/control";
import { readWholeRun } from "@purser/store/run/runs";
import fc from "fast-check";
import { expect } from "vitest";
import { BudgetModel } from "./budget-model.js";
import { modelCall, order, startPuppet, test } from "./driver.js";

const pick = fc.nat(1_000);
const amount = fc.nat(60);
const resend = fc.boolean();
const move = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      kind: fc.constant("carve"),
      pick,
      resend,
      amount: fc.option(amount, { nil: undefined, freq: 3 }),
    }),
  },
  { weight: 5, arbitrary: fc.record({ kind: fc.constant("hold"), pick, resend, amount }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("charge"), pick, resend, amount: fc.nat(15) }) },
  {
    weight: 4,
    arbitrary: fc.record({
      kind: fc.constant("settle"),
      pick,
      resend,
      percent: fc.option(fc.nat(120), { nil: undefined }),
    }),
  },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("end"), pick, resend }) },
);

/** Makes each move in Redis and in the model. */
class Game {
  requests = [];

  constructor(root, limit) {
    this.root = root;
    this.model = new BudgetModel(limit);
    this.model.agents[0].puppet = root;
  }

  async play({ kind, pick, resend, amount, percent }) {
    const send = async (call) => (resend ? call().then(call) : call());
    const { model } = this;
    if (kind === "settle") {
      const hold = model.holds[pick % model.holds.length];
      if (!hold) return;
      const cost = percent === undefined ? undefined : Math.floor((hold.amount * percent) / 100);
      await send(() => hold.agent.puppet.settle(hold.attempt, cost === undefined ? undefined : { tokens: cost }));
      return model.settle(hold, cost);
    }
    const depthOf = (agent) => (agent.parent ? depthOf(agent.parent) + 1 : 0);
    const able = model.agents.filter((agent) => agent.live && (kind === "end" ? agent.parent : depthOf(agent) < 5));
    const agent = able[pick % able.length];
    if (!agent) return;
    const { puppet } = agent;
    if (kind === "end") return send(puppet.end).then(() => model.end(agent));

    const [name, need] = [`child${this.requests.length}`, { tokens: amount }];
    const forms = { hold: modelCall, charge: { kind, need }, carve: { kind: "spawn", name, need, order: order() } };
    const ask = puppet.question(forms[kind]);
    const attempt = { step: ask.step, call: randomUUID(), need };
    const { go } = await send(() => puppet.exchange({ asks: [ask], tries: kind === "hold" ? [attempt] : [] }));
    const request = { kind, agent, amount, name, attempt, begun: go.length > 0 };
    this.requests.push(request);
    model.ask(request);
  }

  /** Also does what a worker would next: begins the calls that are ready, and claims new children. */
  async stateOf(request) {
    const { puppet } = request.agent;
    const outcome = await puppet.outcome(request.attempt.step);
    if (outcome) return outcome.error ? "refused" : "granted";
    if (!request.begun && puppet.entries.some(({ ready }) => ready === request.attempt.step)) {
      request.begun = (await puppet.exchange({ tries: [request.attempt] })).go.length > 0;
    }
    return request.begun ? "granted" : "waiting";
  }

  async compare() {
    const { model, root } = this;
    for (const request of this.requests.filter(({ agent, seen }) => agent.live && !seen)) {
      expect(await this.stateOf(request), `${request.kind} ${request.name}`).toBe(request.state);
      request.seen = request.state !== "waiting";
    }
    for (const agent of model.agents) agent.puppet ??= await root.child(agent.name);
    const { agents } = await readWholeRun(root.store, root.runId);
    const stored = agents.map(({ id, spent, held }) => [id, [spent.tokens ?? 0, held.tokens ?? 0]]);
    const modelled = model.agents.map((agent) => [agent.name, [agent.spent, model.held(agent)]]);
    expect(Object.fromEntries(stored)).toEqual(Object.fromEntries(modelled));
  }
}

test("random carves, holds, settles and resends leave the budget tree as a simple model of it", async ({ store }) => {
  const seen = new Set();
  const game = async (limit, moves) => {
    const game = new Game(await startPuppet(store, { tokens: limit }), limit);
    for (const next of moves) {
      await game.play(next);
      await game.compare();
      for (const request of game.requests) {
        seen.add(`${request.kind} ${request.hasWaited ? "waited, then " : ""}${request.state}`);
        request.hasWaited ||= request.state === "waiting";
      }
    }
    expect((await auditRun(store, game.root.runId)).problems).toEqual([]);
    await game.root.end();
    game.model.end(game.model.agents[0]);
    await game.compare();
  };
  const moves = fc.array(move, { minLength: 10, maxLength: 40, size: "max" });
  await fc.assert(fc.asyncProperty(fc.integer({ min: 40, max: 200 }), moves, game), { seed: 20_261, numRuns: 80 });

  for (const kind of ["hold", "carve", "charge"]) {
    for (const fate of ["granted", "refused", "waited, then granted"]) expect(seen).toContain(`${kind} ${fate}`);
  }
  expect(seen).toContain("hold waited, then refused");
});
