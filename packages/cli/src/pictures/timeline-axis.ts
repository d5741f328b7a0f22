/** An axis on which the times that matter are evenly spaced: two runs may be a second or a year apart. */
export interface Axis {
  readonly length: number;
  /** The times that there is room to label, the first and the last among them. */
  readonly labelled: readonly string[];
  position(time: string): number;
}

export interface AxisRoom {
  readonly least: number;
  readonly most: number;
  readonly step: number;
  readonly label: number;
}

export function isOpenEnd(time: string): boolean {
  return time.startsWith('9999-12-31');
}

export function evenAxis(times: readonly string[], room: AxisRoom): Axis {
  // Without the Z, an instant with three decimals sorts before a later one with six.
  const sorted = [...new Set(times)].sort((left, right) =>
    left.replace('Z', '') < right.replace('Z', '') ? -1 : 1,
  );
  const steps = sorted.length - 1;
  const length = Math.min(Math.max(steps * room.step, room.least), room.most);
  const positions = new Map(sorted.map((time, index) => [time, (index * length) / steps]));
  const stride = Math.ceil((room.label * steps) / length);
  return {
    length,
    labelled: sorted.filter(
      (_, index) => index === steps || (index % stride === 0 && index + stride <= steps),
    ),
    position: (time) => positions.get(time) as number,
  };
}
