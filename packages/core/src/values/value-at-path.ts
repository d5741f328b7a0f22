/** Gives the value where a path leads no further: `parent` has no property with which the rest, `path`, starts. */
export type DeadEnd = (parent: unknown, path: string) => unknown;

/** The property named `a.b` if there is one, else `b` within `a`. In an array, a step is an index. */
export function valueAtPath(parent: unknown, path: string, otherwise: DeadEnd): unknown {
  if (typeof parent !== 'object' || parent === null) return otherwise(parent, path);
  const properties = parent as Record<string, unknown>;
  if (Object.hasOwn(parent, path)) return properties[path];
  for (let dot = path.lastIndexOf('.'); dot > 0; dot = path.lastIndexOf('.', dot - 1)) {
    const first = path.slice(0, dot);
    if (Object.hasOwn(parent, first)) return valueAtPath(properties[first], path.slice(dot + 1), otherwise);
  }
  return otherwise(parent, path);
}
