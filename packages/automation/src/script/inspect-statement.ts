import type { Fragment } from '@red/core';

export interface QualifiedName {
  readonly schema: string;
  readonly name: string;
}

/** What the text of one of RED's own queries shows. RED quotes each of its names, with the schema. */
export interface StatementFacts {
  readonly writes: boolean;
  /** It changes a setting or a sequence. */
  readonly hasEffects: boolean;
  /** The table of its first INSERT. */
  readonly insertsInto: QualifiedName | undefined;
  readonly relations: readonly QualifiedName[];
  readonly functions: readonly QualifiedName[];
}

const quoted = '"((?:[^"]|"")*)"';
const tokens = new RegExp(`--[^\\n]*|'(?:[^']|'')*'|(into\\s+)?${quoted}(?:\\.${quoted}(\\()?)?`, 'g');

export function inspectStatement({ texts }: Fragment): StatementFacts {
  const relations: QualifiedName[] = [];
  const functions: QualifiedName[] = [];
  let insertsInto: QualifiedName | undefined;
  const keywords = texts.join(' null ').replace(tokens, (_token, into, schema, name, call) => {
    if (name === undefined) return ' _ ';
    const found = { schema: schema.replaceAll('""', '"'), name: name.replaceAll('""', '"') };
    (call && !into ? functions : relations).push(found);
    if (into) insertsInto ??= found;
    return ' _ ';
  });
  const isQuery = /^[\s(]*(?:select|with|table|values)\b/i.test(keywords);
  return {
    writes: !isQuery || /\b(?:insert|delete|(?<!\b(?:for|key) )update)\b/i.test(keywords),
    hasEffects: /\b(?:set_config|setval|nextval)\(/i.test(keywords),
    insertsInto,
    relations,
    functions,
  };
}
