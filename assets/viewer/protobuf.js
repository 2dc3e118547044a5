// The wire format of protocol buffers, as far as pprof uses it.

const VARINT = 0;
const FIXED64 = 1;
const SIZED = 2;
const FIXED32 = 5;

export class WireReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 0;
    this.wireType = VARINT;
    this.low = 0;
    this.high = 0;
  }

  /** A signed 64-bit number, rounded past 2^53. Its exact halves stay in low and high. */
  varint() {
    let low = 0;
    let high = 0;
    for (let shift = 0; shift < 70 && this.position < this.bytes.length; shift += 7) {
      const byte = this.bytes[this.position++];
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
      if (byte < 0x80) {
        this.low = low;
        this.high = high;
        return high === 0 ? low >>> 0 : high * 2 ** 32 + (low >>> 0);
      }
    }
    throw this.damage();
  }

  /** An unsigned 64-bit number, exactly. */
  address() {
    this.varint();
    return (BigInt(this.high >>> 0) << 32n) | BigInt(this.low >>> 0);
  }

  damage() {
    return new Error(`It is cut short or damaged at byte ${this.position}.`);
  }

  /** Reads the size of a nested field, and returns where the field ends. */
  nestedEnd() {
    const size = this.varint();
    if (this.wireType !== SIZED || size < 0 || size > this.bytes.length - this.position) {
      throw this.damage();
    }
    return this.position + size;
  }

  /**
   * Calls visit with the number of each field, and skips the fields that it does not read.
   * @param {number} end
   * @param {(field: number) => void} visit
   */
  fields(end, visit) {
    while (this.position < end) {
      const tag = this.varint();
      const start = this.position;
      this.wireType = tag & 7;
      visit(tag >>> 3);
      if (this.position === start) this.skip();
    }
    if (this.position > end) throw this.damage();
  }

  skip() {
    if (this.wireType === VARINT) this.varint();
    else if (this.wireType === SIZED) this.position = this.nestedEnd();
    else if (this.wireType === FIXED64) this.position += 8;
    else if (this.wireType === FIXED32) this.position += 4;
    else throw this.damage();
  }

  /** A position that reading all of a repeated number, packed or not, will reach. */
  repeatedEnd() {
    return this.wireType === VARINT ? this.position + 1 : this.nestedEnd();
  }

  /** @param {number[]} out */
  repeated(out) {
    for (const end = this.repeatedEnd(); this.position < end;) out.push(this.varint());
  }

  /**
   * The same for the type sint64, which keeps the sign in the lowest bit.
   * @param {number[]} out
   */
  repeatedZigzag(out) {
    for (const end = this.repeatedEnd(); this.position < end;) {
      this.varint();
      const half = (this.high >>> 0) * 2 ** 31 + (this.low >>> 1);
      out.push(this.low & 1 ? -half - 1 : half);
    }
  }

  /** A nested message of numbers, by field. */
  numbers() {
    const values = [0, 0, 0, 0, 0, 0];
    this.fields(this.nestedEnd(), (field) => {
      if (this.wireType === VARINT && field < values.length) values[field] = this.varint();
    });
    return values;
  }

  sized() {
    const end = this.nestedEnd();
    const content = this.bytes.subarray(this.position, end);
    this.position = end;
    return content;
  }
}

/**
 * @param {number} field below 16
 * @param {number} value from 0 to 2^32
 */
export function encodeNumberField(field, value) {
  const bytes = [(field << 3) | VARINT];
  for (; value >= 0x80; value >>>= 7) bytes.push((value & 0x7f) | 0x80);
  return Uint8Array.of(...bytes, value);
}
