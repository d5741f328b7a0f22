export function createSlots(): <T>(name: string, create: () => T) => T {
  const slots = new Map<string, unknown>();
  return <T>(name: string, create: () => T): T => {
    if (!slots.has(name)) slots.set(name, create());
    return slots.get(name) as T;
  };
}
