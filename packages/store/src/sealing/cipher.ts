// A run seals dozens of small pieces, and Node takes several times as long to make a cipher or an HMAC as to use it on one.
// So nothing here makes either for a piece that it writes. The results are plain AES-256-CTR and HMAC-SHA-256, as a test shows.
import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";

const BLOCK_BYTES = 16;
/** In a token: the stream's 12 random bytes in base64url, the number of its first block in hex, and 132 bits of the HMAC. */
const [STREAM_END, NONCE_END, TAG_END] = [16, 24, 46];
/** Far below what the block's number can hold. */
const STREAM_BLOCKS = 2 ** 24;

/** HMAC-SHA-256, whose key is the 64 hex digits of `secret`. That is one block, and stays ASCII when it is padded. */
export class Mac {
  private readonly inner: string;
  private readonly outer = Buffer.alloc(64 + 32);

  constructor(secret: Buffer) {
    const padded = (pad: number): Buffer => Buffer.from(Buffer.from(secret.toString("hex")).map((byte) => byte ^ pad));
    this.inner = padded(0x36).toString();
    padded(0x5c).copy(this.outer);
  }

  of(text: string, encoding: "hex" | "base64url"): string {
    this.outer.write(hash("sha256", this.inner + text, "binary"), 64, "binary");
    return hash("sha256", this.outer, encoding);
  }
}

function newStream(key: Buffer): { name: string; blocks: number; cipher: ReturnType<typeof createCipheriv> } {
  const name = randomBytes(12);
  const cipher = createCipheriv("aes-256-ctr", key, Buffer.concat([name], BLOCK_BYTES));
  return { name: name.toString("base64url"), blocks: 0, cipher };
}

/** Takes as long wherever they differ. */
function isSame(expected: string, given: string): boolean {
  let difference = expected.length ^ given.length;
  for (let at = 0; at < expected.length; at++) difference |= expected.charCodeAt(at) ^ given.charCodeAt(at);
  return difference === 0;
}

/** Encrypts, then authenticates. Each piece takes the next blocks of one stream, and says where it began. */
export class Cipher {
  private readonly mac: Mac;
  private stream: ReturnType<typeof newStream>;

  constructor(
    private readonly key: Buffer,
    macSecret: Buffer,
  ) {
    this.mac = new Mac(macSecret);
    this.stream = newStream(key);
  }

  /** `json` is filled to a whole block with spaces. */
  seal(scope: string, json: string): string {
    if (this.stream.blocks >= STREAM_BLOCKS) this.stream = newStream(this.key);
    const { stream } = this;
    const nonce = stream.name + stream.blocks.toString(16).padStart(NONCE_END - STREAM_END, "0");
    const sealed = stream.cipher.update(json + " ".repeat(-Buffer.byteLength(json) & (BLOCK_BYTES - 1)), "utf8");
    stream.blocks += sealed.length / BLOCK_BYTES;
    const body = sealed.toString("base64url");
    return nonce + this.tag(scope, nonce, body) + body;
  }

  /** Nothing, unless `seal` gave this very token for this scope. No two tokens have one nonce. */
  open(scope: string, token: string): { json: string; nonce: string } | undefined {
    const [nonce, body] = [token.slice(0, NONCE_END), token.slice(TAG_END)];
    if (!isSame(this.tag(scope, nonce, body), token.slice(NONCE_END, TAG_END))) return undefined;
    const counter = Buffer.allocUnsafe(BLOCK_BYTES);
    counter.write(nonce.slice(STREAM_END), counter.write(nonce.slice(0, STREAM_END), "base64url"), "hex");
    return { json: createDecipheriv("aes-256-ctr", this.key, counter).update(body, "base64url").toString(), nonce };
  }

  private tag(scope: string, nonce: string, body: string): string {
    return this.mac.of(`${scope.length} ${scope}${nonce}${body}`, "base64url").slice(0, TAG_END - NONCE_END);
  }
}
