import { createDecipheriv, createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { Cipher, Mac } from "./cipher.js";

const [key, secret] = [Buffer.alloc(32, 1), Buffer.from(Array.from({ length: 32 }, (_, at) => at * 8))];
const hmac = (text, encoding) => createHmac("sha256", secret.toString("hex")).update(text).digest(encoding);
const TEXTS = ["", "1", '"sixteen  bytes"', '"é€😀"', JSON.stringify("long ".repeat(5_000))];

test("the MAC is Node's HMAC-SHA-256", () => {
  for (const text of TEXTS) expect(new Mac(secret).of(text, "hex")).toBe(hmac(text, "hex"));
});

test("a token is Node's AES-256-CTR and then its HMAC, and no block of a stream is used twice", () => {
  const cipher = new Cipher(key, secret);
  let blocks = 0;
  for (const text of TEXTS) {
    const token = cipher.seal("run", text);
    const [stream, first, tag, body] = token.match(/^(.{16})(.{8})(.{22})(.*)$/).slice(1);
    expect(tag).toBe(hmac(`3 run${stream}${first}${body}`, "base64url").slice(0, 22));
    expect(Number.parseInt(first, 16)).toBe(blocks);
    const counter = Buffer.concat([Buffer.from(stream, "base64url"), Buffer.from(first, "hex")]);
    const plain = createDecipheriv("aes-256-ctr", key, counter).update(body, "base64url");
    expect(plain.toString().trimEnd()).toBe(text);
    expect(new Cipher(key, secret).open("run", token).json.trimEnd()).toBe(text);
    blocks += plain.length / 16;
  }
});

test("each process has a stream of its own, and leaves it before its counter is full", () => {
  const cipher = new Cipher(key, secret);
  const streams = [new Cipher(key, secret).seal("run", "1"), cipher.seal("run", "1")];
  cipher.stream.blocks = 2 ** 24;
  streams.push(cipher.seal("run", "1"));
  expect(new Set(streams.map((token) => token.slice(0, 16))).size).toBe(3);
  expect(cipher.open("run", streams[2]).json.trimEnd()).toBe("1");
});

test("a token with any character changed, added or cut, or of another scope, is refused", () => {
  const cipher = new Cipher(key, secret);
  const token = cipher.seal("run", '"some words"');
  const forged = [...token].flatMap((letter, at) => [
    token.slice(0, at),
    token.slice(0, at) + (letter === "a" ? "b" : "a") + token.slice(at + 1),
  ]);
  for (const one of [...forged, `${token}A`, `${token}=`]) expect(cipher.open("run", one)).toBeUndefined();
  expect(cipher.open("other", token)).toBeUndefined();
  expect(cipher.open("ru", `n${token}`)).toBeUndefined();
});
