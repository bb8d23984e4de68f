import { useLayoutEffect, useState } from "preact/hooks";
import * as api from "../api/routes";
import { browserLink, usesBrowser } from "../browser/steps";
import { ReviewOffer } from "../host/controls";
import { asset } from "../host/host";
import { t } from "../i18n";
import { useConversation } from "../state/conversation";
import { models, project, waiting } from "../state/project";
import { chatLink, go, lastSession, visit } from "../state/route";
import { IconButton } from "../ui/buttons";
import { Dialog } from "../ui/dialog";
import { Form, TextField } from "../ui/form";
import { PageHead } from "../ui/page";
import { Checkpoints, checkpointsAt } from "./checkpoints";
import { Composer } from "./composer";
import { Requests } from "./requests";
import { Meters, Progress, Todos } from "./status";
import { Transcript } from "./transcript";
import { TrustOffer } from "./trust";

export function NewChat() {
  return (
    <>
      <PageHead title={t("New chat")} />
      <div class="welcome">
        <img src={asset("icon.svg")} alt="" width={44} height={44} />
        <h2>{t("What shall we work on?")}</h2>
        <code class="hint">{project.value?.directory}</code>
        {models.value?.length === 0 && (
          <p>
            <a href="#/settings/providers">{t("Connect a provider")}</a>
          </p>
        )}
      </div>
      <div class="dock column">
        <TrustOffer />
        <Composer />
        <Meters />
      </div>
    </>
  );
}

function SessionActions({ sessionID, title }: { sessionID: string; title: string }) {
  const [open, setOpen] = useState<"rename" | "delete">();
  const close = () => setOpen(undefined);
  const remove = async () => {
    await api.deleteSession(sessionID);
    lastSession.value = undefined;
    go("#/");
  };
  return (
    <>
      <IconButton icon="undo" label={t("Checkpoints")} onClick={() => (checkpointsAt.value = "")} />
      <IconButton icon="edit" label={t("Rename")} onClick={() => setOpen("rename")} />
      <IconButton icon="trash" label={t("Delete")} onClick={() => setOpen("delete")} />
      {checkpointsAt.value !== undefined && <Checkpoints sessionID={sessionID} />}
      {open === "rename" && (
        <Dialog title={t("Rename the session")} onClose={close}>
          <Form action={t("Save")} submit={(value) => api.renameSession(sessionID, value("title")).then(close)}>
            <TextField label={t("Title")} name="title" initial={title} required />
          </Form>
        </Dialog>
      )}
      {open === "delete" && (
        <Dialog title={t("Delete the session?")} onClose={close}>
          <Form action={t("Delete for good")} submit={remove}>
            <p>{t("Its messages and checkpoints are removed. Your files stay as they are.")}</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}

export function Chat({ sessionID }: { sessionID: string }) {
  const chat = useConversation(sessionID);
  useLayoutEffect(() => () => (checkpointsAt.value = undefined), []);
  const info = chat.info.value;
  const requests = waiting.value.filter((each) => chat.includes(each.sessionID));
  return (
    <>
      <PageHead title={info?.title || t("Session")}>
        {usesBrowser(chat) && <IconButton icon="browser" label={t("Browser")} onClick={() => visit(browserLink(sessionID))} />}
        {info && <SessionActions sessionID={sessionID} title={info.title} />}
      </PageHead>
      <Transcript chat={chat}>
        <Progress chat={chat} needsUser={requests.length > 0} />
        <Requests requests={requests} />
      </Transcript>
      <div class="dock column">
        <Todos chat={chat} />
        <ReviewOffer sessionID={sessionID} />
        {info?.parentID ? (
          <p class="offer">
            {t("This is a subagent's session.")} <a href={chatLink(info.parentID)}>{t("Back to its parent")}</a>
          </p>
        ) : (
          <Composer chat={chat} />
        )}
        <Meters chat={chat} />
      </div>
    </>
  );
}
