import { createHash } from 'node:crypto';

/** Numbers that depend on nothing but the label, which holds the seed. */
export function seededRandom(label) {
  let drawn = 0;
  const fraction = () => createHash('sha256').update(`${label} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(fraction() * limit);
  return { label, fraction, below, pick: (items) => items[below(items.length)] };
}
