<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>dev.passworkbench.PassWorkbench</id>
  <name>Pass Workbench</name>
  <summary>Build, run and inspect Apache TVM pass pipelines</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <description>
    <p>
      Drag real TVM passes into a Sequential, watch them run on a timeline, and see what each did
      as a diff and as a graph. Step through schedule traces, and be told which pass broke a model.
    </p>
  </description>
  <launchable type="desktop-id">dev.passworkbench.PassWorkbench.desktop</launchable>
  <provides>
    <binary>workbench</binary>
    <mediatype>application/x-pass-workbench-project</mediatype>
    <mediatype>application/x-pass-workbench-run</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
