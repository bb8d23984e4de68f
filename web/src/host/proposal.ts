import type { PermissionRequest } from "../api/types";

/** Reports whether an approval is for an edit that the editor can show as a diff. */
export const proposesEdit = ({ metadata }: PermissionRequest) => ["edit", "write", "apply_patch"].includes(metadata.tool ?? "");
