import { Room } from "@purser/api/memory/room";
import { expect, onTestFinished, test } from "vitest";

function enter(room: Room, owner: object, drop = (): void => {}) {
  return room.enter(owner, { closed: new Promise((resolve) => onTestFinished(() => resolve())), drop });
}

test("a newcomer and another token do not wait out a token's backlog", async () => {
  const [room, busy, other] = [new Room(1), {}, {}];
  const free = await enter(room, busy).take(1);
  const order: string[] = [];
  const ask = async (owner: object, name: string) => {
    const done = await enter(room, owner).take(1);
    order.push(name);
    done();
  };
  const asked = [...["a", "b", "c", "d"].map((name) => ask(busy, name)), ask(other, "other")];
  free();
  await Promise.all(asked);
  expect(order).toEqual(["d", "other", "a", "c", "b"]);
});

test("at twice its size a room drops callers that it awaits at once, and no more than it must", () => {
  const [room, dropped] = [new Room(10), [] as string[]];
  for (const name of ["working", "first", "second", "last"]) {
    const share = enter(room, {}, () => void dropped.push(name));
    share.hold(5);
    if (name !== "working") share.awaitCaller();
  }
  expect(dropped).toEqual(["first"]);
});
