const [QUOTE, BACKSLASH, SPACE] = [0x22, 0x5c, 0x20];

/** The most memory that a byte of structure takes once it is parsed: the three bytes of `{},` become about 64. */
export const PARSED_PER_BYTE = 24;

/** Counts the bytes of JSON that are neither white space nor inside a string, as its chunks arrive. */
export class Structure {
  bytes = 0;
  private isInString = false;
  private isEscaped = false;

  add(chunk: Uint8Array): void {
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] as number;
      if (this.isEscaped) this.isEscaped = false;
      else if (byte === QUOTE) {
        this.isInString = !this.isInString;
        this.bytes++;
      } else if (this.isInString) this.isEscaped = byte === BACKSLASH;
      else if (byte > SPACE) this.bytes++;
    }
  }
}
