import { malformed, XmlProblem } from './xml-problem.js';

/** What a DOCTYPE declares within the document. An external DTD is never read. */
export interface Doctype {
  /** The text of each entity as it is written, or null for an external one. */
  readonly entities: Map<string, string | null>;
  /** The default values of attributes, by element. */
  readonly defaults: Map<string, Record<string, string>>;
}

const maxPrologBytes = 2 ** 20;

const beforeRoot = /\s+|\xef\xbb\xbf|<!--[\s\S]*?-->|<\?[\s\S]*?\?>/y;
const doctypeStart = /<!DOCTYPE(?:[^[>"']|"[^"]*"|'[^']*')*[[>]/iy;
const declaration = /\s+|%[^;\s]+;|<!--[\s\S]*?-->|<\?[\s\S]*?\?>|<!(?!--)(?:[^>"']|"[^"]*"|'[^']*')*>/y;
const doctypeEnd = /\]\s*>/y;

/** Reads all that comes before the root element. Undefined if that may go on after these bytes. */
export function readProlog(bytes: Buffer, last: boolean): { length: number; doctype: Doctype } | undefined {
  const text = bytes.toString('latin1', 0, maxPrologBytes);
  const doctype: Doctype = { entities: new Map(), defaults: new Map() };
  let at = 0;
  function take(pattern: RegExp): boolean {
    pattern.lastIndex = at;
    if (!pattern.test(text)) return false;
    at = pattern.lastIndex;
    return true;
  }

  while (take(beforeRoot));
  let isClosed = true;
  if (take(doctypeStart) && text[at - 1] === '[') {
    for (let start = at; take(declaration); start = at) declare(bytes.toString('utf8', start, at), doctype);
    isClosed = take(doctypeEnd);
  }
  while (take(beforeRoot));
  if (isClosed && /^<[^!?]/.test(text.slice(at, at + 2))) return { length: at, doctype };
  if (bytes.length > maxPrologBytes && (!isClosed || at === text.length || text[at] === '<'))
    throw new XmlProblem(
      'it has over 1 MiB before its first element',
      'Shorten its DOCTYPE',
      'LIMIT_EXCEEDED',
    );
  if (last || bytes.length > maxPrologBytes) throw malformed('it does not begin with an element');
  return undefined;
}

/** The first declaration of a name counts. */
function declare(text: string, { entities, defaults }: Doctype): void {
  const [, entity, literal] = /^<!ENTITY\s+([^%\s]+)\s+("[^"]*"|'[^']*')?/.exec(text) ?? [];
  if (entity && !entities.has(entity)) entities.set(entity, literal?.slice(1, -1) ?? null);

  const [start, element] = /^<!ATTLIST\s+([^\s>]+)/.exec(text) ?? [];
  if (!start || !element) return;
  const attribute =
    /\s+(\S+)\s+(?:(?:NOTATION\s+)?\([^)]*\)|\w+)\s+(?:#REQUIRED|#IMPLIED|(?:#FIXED\s+)?("[^"]*"|'[^']*'))/gy;
  for (const [, name = '', value] of text.slice(start.length).matchAll(attribute)) {
    if (!value) continue;
    const values: Record<string, string> = defaults.get(element) ?? {};
    values[name] ??= value.slice(1, -1);
    defaults.set(element, values);
  }
}
