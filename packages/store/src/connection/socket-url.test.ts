import { expect, test } from "vitest";
import { socketPathOf, socketUrl } from "./socket-url.js";

test.each(["/tmp/redis.sock", "/my files/合同 🧾/redis.sock", "/100%/a?b#c/x\\y/%20.sock"])(
  "the path %s survives the trip through a URL",
  (path) => {
    expect(socketPathOf(socketUrl(path))).toBe(path);
    expect(socketPathOf(new URL(socketUrl(path)).href)).toBe(path);
  },
);

test.each(["redis://localhost:6379", "rediss://user:secret@host", "not a URL"])("%s names no socket", (url) => {
  expect(socketPathOf(url)).toBeUndefined();
});

test.each(["redis+unix://", "redis+unix://:secret@/a.sock", "redis+unix:///a?password=secret", "redis+unix:///5%"])(
  "%s is refused with the right form, and no secret",
  (url) => {
    expect(() => socketPathOf(url)).toThrow("Write it as redis+unix:///path/to/redis.sock");
    expect(() => socketPathOf(url)).not.toThrow("secret");
  },
);

test("a relative path is refused", () => {
  expect(() => socketUrl("redis.sock")).toThrow("is not absolute");
});
