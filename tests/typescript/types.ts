// It is an error for a line under `@ts-expect-error` to compile.
import { LIMIT_MAX, type Arguments, type Call, type HydrantsFeature } from "./tools.js";

export async function right(call: Call): Promise<string[]> {
  const input: Arguments["find_features"] = { layer: "hydrants", limit: LIMIT_MAX };
  const answer = await call("find_features", input);
  if (answer.status === "rejected") return answer.errors.map((error) => error.field);
  return answer.status === "ok" ? answer.features.map((feature) => feature.ref) : [answer.code];
}

export async function wrong(call: Call) {
  // @ts-expect-error
  await call("find_feetures", { layer: "hydrants" });
  // @ts-expect-error
  await call("find_features", { layer: "hydrant" });
  // @ts-expect-error
  await call("spatial_query", { layer: "hydrants" });
  const answer = await call("find_features", { layer: "hydrants" });
  // @ts-expect-error
  answer.features;
  // @ts-expect-error
  if (answer.status === "ok") answer.feetures;
}

export function fields(hydrant: HydrantsFeature): string | null {
  // @ts-expect-error
  hydrant.address;
  return hydrant.tag;
}
