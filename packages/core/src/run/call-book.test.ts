import { expect, test } from "vitest";
import { type Booking, CallBook, type CallLine } from "./call-book.js";

function outline(lines: CallLine[], bookings: Booking[]): string[] {
  const book = new CallBook();
  book.take({ lines, bookings });
  return [...book.calls.values()].map(({ summary: one }) => `${one.id} ${one.state} ${one.attempt} ${one.endedAt}`);
}

const tool = { agent: "a", kind: "tool", name: "t" } as const;
const booked = (call: string, step: number, at: number): Booking => ({ ...tool, call, step, at, amounts: {} });

test("calls from before an upgrade come first, and count as attempts", () => {
  const lines: CallLine[] = [
    { ...tool, call: "new", step: 2, at: 20 },
    { call: "new", state: "done", at: 30 },
  ];
  expect(outline(lines, [booked("old", 1, 10), booked("lost", 2, 20), booked("new", 2, 30)])).toEqual([
    "old unrecorded 1 10",
    "lost unrecorded 1 20",
    "new done 2 30",
  ]);
});

test("a context tool's try that a crash cut off is over once the next begins", () => {
  const lines = [10, 20].map((at): CallLine => ({ ...tool, call: `at${at}`, step: 1, at, goesOn: true }));
  expect(outline(lines, [booked("at10", 1, 20), booked("at20", 1, 21)])).toEqual([
    "at10 interrupted 1 20",
    "at20 running 2 null",
  ]);
});
