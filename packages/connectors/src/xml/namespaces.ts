/** The prefixes that one element declares, and those of the elements around it. The default namespace has the prefix ''. */
export interface Namespaces {
  readonly declared: ReadonlyMap<string, string>;
  readonly outer: Namespaces | undefined;
}

export const schemaInstance = 'http://www.w3.org/2001/XMLSchema-instance';

export const documentNamespaces: Namespaces = {
  declared: new Map([['xsi', schemaInstance]]),
  outer: undefined,
};

export const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

export const isDeclaration = (name: string): boolean => name === 'xmlns' || name.startsWith('xmlns:');

export function withDeclarations(
  outer: Namespaces,
  attributes: Readonly<Record<string, string>>,
): Namespaces {
  let declared: Map<string, string> | undefined;
  for (const name in attributes) {
    if (!isDeclaration(name)) continue;
    declared ??= new Map();
    declared.set(name.slice('xmlns:'.length), attributes[name] as string);
  }
  return declared ? { declared, outer } : outer;
}

/** A prefix that nothing declares stands for itself. */
export function namespaceOf(name: string, namespaces: Namespaces): string {
  const prefix = name.slice(0, Math.max(0, name.indexOf(':')));
  for (let each: Namespaces | undefined = namespaces; each; each = each.outer) {
    const uri = each.declared.get(prefix);
    if (uri !== undefined) return uri;
  }
  return prefix;
}
