import { localName } from './namespaces.js';

/**
 * Whether the names from the root down to an element end with `path`, such as `orders/order` or `orders.order`. A leading
 * slash ties the path to the root, and `*` stands for any name. Prefixes do not count.
 */
export function matchesPath(names: readonly string[], path: string): boolean {
  const isAbsolute = /^\/[^/]/.test(path);
  // A name may itself hold a dot, so both readings are tried.
  return [/\//, /[/.]/].some((separator) => {
    const steps = path.split(separator).filter(Boolean).map(localName);
    const skipped = names.length - steps.length;
    if (skipped < 0 || (isAbsolute && skipped > 0)) return false;
    return steps.every((step, index) => step === '*' || step === names[skipped + index]);
  });
}
