import type { Files, Source, Tensor } from 'tensorpress';

export function loadClassifier(
  source: Source | Files<Source>,
): Promise<(pictures: Tensor) => Tensor>;
