import { countProperties, repeatsProperty } from '@red/core/internal';

const marks = new Map([...'{}[]:,'].map((mark) => [mark, Symbol(mark)]));

/** The tokens of one record of a JSON array. The streaming parser keeps no text, and overwrites a repeated property. */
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

  repeatProperty(record: unknown): boolean {
    return (
      this.#names !== countProperties(record) && repeatsProperty(this.#tokens.map(textOf).join(''), record)
    );
  }
}

function textOf(token: unknown): string | undefined {
  if (typeof token === 'symbol') return token.description;
  return typeof token === 'string' ? JSON.stringify(token) : String(token);
}
