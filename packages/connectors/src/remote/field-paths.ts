import type { Row } from '../values/row-maker.js';

/** The property named `a.b` if there is one, else `b` within `a`. Through an array, it gives each item's value. */
export function valueAtPath(parent: unknown, path: string): unknown {
  if (typeof parent !== 'object' || parent === null) return undefined;
  if (Object.hasOwn(parent, path)) return (parent as Row)[path];
  const dot = path.indexOf('.');
  const first = path.slice(0, dot);
  if (dot >= 0 && Object.hasOwn(parent, first))
    return valueAtPath((parent as Row)[first], path.slice(dot + 1));
  return Array.isArray(parent) ? parent.map((item) => valueAtPath(item, path) ?? null) : undefined;
}

/** Undefined if the path leads to null or an empty array, because those do not show whether the rest is misspelt. */
export function hasPath(parent: unknown, path: string): boolean | undefined {
  if (parent === null) return undefined;
  if (typeof parent !== 'object') return false;
  if (Object.hasOwn(parent, path)) return true;
  const dot = path.indexOf('.');
  const first = path.slice(0, dot);
  if (dot >= 0 && Object.hasOwn(parent, first)) return hasPath((parent as Row)[first], path.slice(dot + 1));
  if (!Array.isArray(parent)) return false;
  const answers = parent.map((item) => hasPath(item, path));
  return answers.includes(true) || answers.find((answer) => answer === false);
}
