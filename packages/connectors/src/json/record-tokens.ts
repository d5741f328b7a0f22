import { countProperties, repeatsProperty } from '@red/core/internal';

/** Symbols, so that the comma token differs from the string ",". */
const marks = new Map([...'{}[]:,'].map((mark) => [mark, Symbol(mark)]));

/** Keeps the tokens of one record, to detect a repeated property. The streaming parser silently keeps the last value. */
export class RecordTokens {
  #tokens: unknown[] = [];
  #names = 0;

  restart(): void {
    this.#tokens = [];
    this.#names = 0;
  }

  add(value: unknown, isString: boolean): void {
    const isMark = !isString && typeof value === 'string';
    if (isMark && value === ':') this.#names++;
    this.#tokens.push(isMark ? marks.get(value) : value);
  }

  repeatsProperty(record: unknown): boolean {
    return (
      this.#names !== countProperties(record) && repeatsProperty(this.#tokens.map(textOf).join(''), record)
    );
  }
}

function textOf(token: unknown): string | undefined {
  if (typeof token === 'symbol') return token.description;
  return typeof token === 'string' ? JSON.stringify(token) : String(token);
}
