/** An axis that spaces the given times evenly, not to scale, because two runs may be a second or a year apart. */
export interface Axis {
  readonly length: number;
  /** The times that get a label. There may not be space for all, but the first and the last always have one. */
  readonly labelled: readonly string[];
  position(time: string): number;
}

/** In pixels. `step` is the preferred distance between two times, and `label` the space that a label needs. */
interface AxisSize {
  readonly minLength: number;
  readonly maxLength: number;
  readonly step: number;
  readonly label: number;
}

export function isOpenEnd(time: string): boolean {
  return time.startsWith('9999-12-31');
}

export function evenAxis(times: readonly string[], size: AxisSize): Axis {
  // Without the Z, an instant with three decimals sorts before a later one with six.
  const sorted = [...new Set(times)].sort((left, right) =>
    left.replace('Z', '') < right.replace('Z', '') ? -1 : 1,
  );
  const steps = sorted.length - 1;
  const length = Math.min(Math.max(steps * size.step, size.minLength), size.maxLength);
  const positions = new Map(sorted.map((time, index) => [time, (index * length) / steps]));
  const stride = Math.ceil((size.label * steps) / length);
  return {
    length,
    labelled: sorted.filter(
      (_, index) => index === steps || (index % stride === 0 && index + stride <= steps),
    ),
    position: (time) => positions.get(time) as number,
  };
}
