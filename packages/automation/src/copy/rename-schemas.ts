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
 * Returns a function that replaces schema names in SQL. A name changes only where it qualifies one of `objects` (each
 * `schema.name`), so an alias or a string that looks like a schema stays as it is.
 */
export function schemaRenamer(
  schemas: ReadonlyMap<string, string>,
  objects: ReadonlySet<string>,
): (statement: string) => string {
  // In the body of RED's functions, a schema appears as "schema".name, as 'schema', or as 'schema.setting'.
  const old = [...schemas.keys()].join('|');
  const inBody = new RegExp(`(?<=")(?:${old})(?="\\.)|(?<=')(?:${old})(?='|\\.[a-z])`, 'g');

  function rename(statement: string): string {
    return statement.replace(token, (whole: string, ...rest: unknown[]) => {
      const { tag, body, text, cast, schema, dot, object } = rest.at(-1) as Partial<Record<string, string>>;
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
