const name = String.raw`"(?:[^"]|"")*"|[A-Za-z_\P{ASCII}][\w$\P{ASCII}]*`;
const token = new RegExp(
  [
    String.raw`--.*|/\*[^]*?\*/`,
    String.raw`(?<tag>\$\w*\$)(?<body>[^]*?)\k<tag>`,
    String.raw`[Ee]'(?:[^'\\]|\\[^]|'')*'`,
    `'(?<text>(?:[^']|'')*)'(?<cast>::reg[a-z]+)?`,
    String.raw`(?<schema>${name})(?<dot>\s*\.\s*)(?<object>${name})`,
    name,
  ].join('|'),
  'gu',
);

function unquoted(form: string): string {
  return form.startsWith('"')
    ? form.slice(1, -1).replaceAll('""', '"')
    : form.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/**
 * Gives a function that puts the new names of schemas into SQL. Only the names of `objects`, each `schema.name`,
 * change, so an alias or a text that reads like a schema stays.
 */
export function schemaRenamer(
  schemas: ReadonlyMap<string, string>,
  objects: ReadonlySet<string>,
): (statement: string) => string {
  // RED's functions quote a schema, or hold it as text: alone, or at the start of a setting's name.
  const old = [...schemas.keys()].join('|');
  const inBody = new RegExp(`(?<=")(?:${old})(?="\\.)|(?<=')(?:${old})(?='|\\.[a-z])`, 'g');

  function rename(statement: string): string {
    return statement.replace(token, (whole: string, ...rest: unknown[]) => {
      const { tag, body, text, cast, schema, dot, object } = rest.at(-1) as Record<
        string,
        string | undefined
      >;
      if (tag?.startsWith('$function'))
        return tag + rename(body ?? '').replace(inBody, (found) => schemas.get(found) ?? found) + tag;
      if (cast && text) return `'${rename(text.replaceAll("''", "'")).replaceAll("'", "''")}'${cast}`;
      if (!schema || !object || !objects.has(`${unquoted(schema)}.${unquoted(object)}`)) return whole;
      const renamed = schemas.get(unquoted(schema));
      return `${schema.startsWith('"') ? `"${renamed}"` : renamed}${dot}${object}`;
    });
  }
  return rename;
}
