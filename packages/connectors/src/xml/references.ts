import { limits } from '@red/core/internal';
import type { Doctype } from './doctype.js';
import { malformed, XmlProblem } from './xml-problem.js';

const predefined = new Map(Object.entries({ amp: '&', apos: "'", gt: '>', lt: '<', quot: '"' }));
const maxNesting = 20;
const expandThem = 'Export it with its entities replaced by their text';

/** Replaces references such as `&amp;` and `&#233;`. The parser's own function keeps unknown ones, and cuts `&#128512;` to 16 bits. */
export class References {
  readonly #expanded = new Map<string, string>();
  #nesting = 0;
  #allowance = 0;

  constructor(private readonly entities: Doctype['entities']) {}

  /** Entities and defaults may make each piece of the document ten times as long, and 1 MiB longer. */
  startPiece(length: number): void {
    this.#allowance = Math.min(2 ** 20 + 10 * length, limits.recordBytes);
  }

  replace(text: string): string {
    let result = '';
    let at = 0;
    for (let start = text.indexOf('&'); start >= 0; start = text.indexOf('&', at)) {
      const end = text.indexOf(';', start);
      const name = end < 0 ? '' : text.slice(start + 1, end);
      const value = name[0] === '#' ? character(name) : (predefined.get(name) ?? this.#entity(name));
      result += text.slice(at, start) + value;
      at = end + 1;
    }
    return result + text.slice(at);
  }

  /** Counts text that the DOCTYPE adds to the document. */
  charge(length: number): void {
    this.#allowance -= length;
    if (this.#allowance < 0)
      throw new XmlProblem('its DOCTYPE adds too much text', expandThem, 'LIMIT_EXCEEDED');
  }

  #entity(name: string): string {
    const value = this.#expanded.get(name) ?? this.#expand(name);
    this.charge(value.length);
    return value;
  }

  #expand(name: string): string {
    const literal = this.entities.get(name);
    if (literal === null)
      throw new XmlProblem('it uses an external entity, which RED never reads', expandThem);
    if (literal === undefined) {
      const advice = 'Write & as &amp;, and any other character as itself or as a number such as &#160;';
      throw new XmlProblem('an & begins no entity that the file itself declares', advice);
    }
    // XML replaces the character references of a declaration at once, and reads the result again where it is used.
    const text = literal.replace(/&(#\w+);/g, (_, code: string) => character(code));
    if (text.includes('<')) throw new XmlProblem('an entity holds markup', expandThem);
    if (++this.#nesting > maxNesting)
      throw new XmlProblem(`entities are nested over ${maxNesting} deep`, expandThem, 'LIMIT_EXCEEDED');
    const value = this.replace(text);
    this.#nesting--;
    this.#expanded.set(name, value);
    return value;
  }
}

function character(name: string): string {
  const code = /^#(?:\d+|x[\da-f]+)$/i.test(name) ? Number(`0${name.slice(1)}`) : 0;
  if (code === 0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    throw malformed('a reference names no character');
  return String.fromCodePoint(code);
}
