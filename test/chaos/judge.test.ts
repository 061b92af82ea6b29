import { expect, test } from "vitest";
import { type Evidence, judge } from "./judge.js";

/** One checkout that went well, on worker 1, with a call every 10 s. */
function cleanRound(): Evidence {
  const calls = ["look", "model", "pay", "wire", "model", "wire"].map((name, step) => ({
    ...{ name, chain: "0/checkout", step, after: step, receipt: step + 1, idempotencyKey: `key ${step}` },
    ...{ pid: 1, at: step * 10_000, answeredAt: step * 10_000 + 1, tokens: name === "model" ? 10 : 0 },
  }));
  const budget = { tokens: { spent: 100 }, toolCalls: { spent: 10 } };
  const result = { stopReason: "done", output: 6, agents: [{ id: "checkout" }], budget };
  const runs = [{ number: 0, role: "checkout", id: "a", result }];
  const endings = new Map([["a", { run: ["done"], agents: ["checkout"], decisions: ["a.0.3"], output: 6 }]]);
  const diary = { permits: [], decisions: [{ id: "a.0.3", runId: "a" }], setbacks: [] };
  return {
    calls,
    runs,
    endings,
    ...diary,
    spells: [],
    lags: [],
    freezes: [],
    cappedTokens: 0,
    held: [],
    readings: {
      calls: new Map([["a", { count: 100, tokens: 20, unreadable: 0 }]]),
      found: new Map(),
      remembered: 0,
    },
    scheduled: { ticks: [], runIds: [] },
    visits: [{ tenant: "guest", replies: [{ shown: "7", output: "7" }], runIds: [], left: [] }],
    doctor: [],
    complaints: [],
  };
}

/** Worker 2 makes that step's call again, 5 s later. */
const repeat =
  (step: number, fields = {}) =>
  (round: Evidence) =>
    round.calls.push({ ...round.calls[step], pid: 2, at: step * 10_000 + 5_000, receipt: 7, ...fields });
const silence =
  (pid: number, from: number, to = Infinity) =>
  (round: Evidence) =>
    round.spells.push({ pid, from, to });
const lag = (from: number, to: number) => (round: Evidence) => round.lags.push({ from, to });
const failover = (from: number, to: number) => (round: Evidence) => round.spells.push({ from, to });
const refusal = (round: Evidence) => round.setbacks.push({ code: "not_replicated", from: 1_000, to: 7_000 });
const retry = (round: Evidence) => round.permits.push({ chain: "0/checkout", step: 3, kind: "retry", at: 0 });
const set = (pick, fields) => (round: Evidence) => Object.assign(pick(round), fields);
const resultOf = (round: Evidence) => round.runs[0].result;
const endingOf = (round: Evidence) => round.endings.get("a");
const firstOf = (round: Evidence) => round.runs[0];
const poison = set(firstOf, { isPoison: true });
const crashLoop = [
  set(resultOf, { stopReason: "failed", error: { code: "crash_loop" }, output: undefined }),
  set(endingOf, { run: ["failed"], output: undefined }),
];
const cutOff = (step: number) => set(({ calls }) => calls[step], { answeredAt: undefined, mishap: "a reset" });

test.for([
  ["a clean round", [], []],
  ["a repeat with no fault", [repeat(1)], ["repeat"]],
  ["a repeat of a call that failed", [repeat(1), set(({ calls }) => calls[1], { answeredAt: undefined })], []],
  ["a repeat after its worker died", [repeat(1), silence(1, 10_001)], []],
  ["a repeat after another worker died", [repeat(1), silence(3, 10_001)], ["repeat"]],
  ["a repeat long after a freeze", [repeat(2), silence(1, 0, 5_000)], ["repeat"]],
  ["a repeat of a recorded call", [repeat(1, { at: 25_000 }), silence(1, 10_001)], ["repeat"]],
  ["a late call by a worker that was frozen", [repeat(1, { at: 25_000 }), silence(2, 9_000, 25_000)], []],
  ["two answers that were both used", [repeat(2, { after: 1 }), silence(1, 20_001)], ["repeat"]],
  ["an unsafe call made twice", [repeat(3), silence(1, 30_001)], ["effect"]],
  ["an unsafe call that a person had made again", [repeat(3), silence(1, 30_001), retry], []],
  ["a payment with a new key", [repeat(2, { idempotencyKey: "new" }), silence(1, 20_001)], ["effect"]],
  ["a refund that nobody approved", [set(({ calls }) => calls[3], { name: "refund" })], ["effect"]],
  ["tokens that were not booked", [set(({ calls }) => calls[1], { tokens: 91 })], ["budget"]],
  ["tokens over the budget", [set(({ calls }) => calls[1], { tokens: 491 })], ["budget", "budget"]],
  ["a run that ended twice", [set(endingOf, { run: ["done", "done"] })], ["ending"]],
  ["an agent that never ended", [set(endingOf, { agents: [] })], ["ending"]],
  ["a run that never ended", [set(({ runs }) => runs[0], { result: undefined })], ["ending", "done"]],
  ["a run that was started twice", [({ endings }) => endings.set("b", endings.get("a"))], ["ending"]],
  ["a failure that no fault explains", [set(resultOf, { error: { code: "deadlock" } })], ["ending"]],
  ["a wrong answer", [set(resultOf, { output: 5 }), set(endingOf, { output: 5 })], ["output"]],
  ["a repeat of a call whose outcome a failover lost", [repeat(1), failover(9_000, 12_000)], []],
  ["a repeat after a lag that lost nothing", [repeat(1), lag(9_000, 12_000)], ["repeat"]],
  ["a failover that lost a cited outcome", [repeat(1, { at: 25_000 }), failover(9_000, 24_000)], ["repeat"]],
  ["an unsafe call made again after a failover", [repeat(3), failover(29_000, 32_000)], ["effect"]],
  ["an unsafe call made again after its answer was cut off", [repeat(3), cutOff(3)], ["effect"]],
  ["a payment made again under its key after its answer was cut off", [repeat(2), cutOff(2)], []],
  ["the same under a new key", [repeat(2, { idempotencyKey: "new" }), cutOff(2)], ["effect"]],
  [
    "a start that was lost",
    [set(firstOf, { result: undefined }), ({ endings }) => endings.clear()],
    ["ending", "lost", "ending", "done"],
  ],
  ["a decision that was lost", [set(endingOf, { decisions: [] })], ["lost"]],
  ["a decision that had to be given again", [({ decisions }) => decisions.push(decisions[0])], ["lost"]],
  ["a result that changed after it was given", [set(endingOf, { output: 7 })], ["lost"]],
  ["a write that was refused during a lag", [refusal, lag(2_000, 9_000)], []],
  ["a write that was refused after a lag", [refusal, lag(0, 500)], ["refusal"]],
  ["a poison input that ended as crash_loop", [poison, ...crashLoop], []],
  ["a poison input that ended otherwise", [poison], ["poison"]],
  ["a harmless run that ended as crash_loop", crashLoop, ["poison", "done"]],
  [
    "a harmless member that ended as crash_loop",
    [set(resultOf, { output: { reader: { error: { code: "crash_loop" } } } })],
    ["lost", "poison", "output"],
  ],
  ["a page that was shown another text", [set(({ visits }) => visits[0].replies[0], { shown: "77" })], ["guest"]],
  ["something that an erasure left", [({ visits }) => visits[0].left.push("a thread")], ["guest"]],
  ["a guest whose only run failed", [set(({ visits }) => visits[0].replies[0], { code: "model_failed" })], ["guest"]],
  ["a finding of the doctor's", [({ doctor }) => doctor.push("a problem")], ["doctor"]],
  ["a crash", [({ complaints }) => complaints.push("exited with 1")], ["process"]],
])("the judge on %s", ([, changes, rules]) => {
  const round = cleanRound();
  for (const change of changes) change(round);
  for (const [id, { run }] of round.endings) {
    const { ids = [] } = round.readings.found.get(run[0]) ?? {};
    round.readings.found.set(run[0], { ids: [...ids, id], counted: ids.length + 1 });
  }

  expect(judge(round).map(({ rule }) => rule)).toEqual(rules);
});
