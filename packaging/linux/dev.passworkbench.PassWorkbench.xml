<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-pass-workbench-project">
    <comment>Pass Workbench project</comment>
    <sub-class-of type="application/json"/>
    <icon name="dev.passworkbench.PassWorkbench"/>
    <glob pattern="*.pwb"/>
  </mime-type>
  <mime-type type="application/x-pass-workbench-run">
    <comment>Pass Workbench run</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="dev.passworkbench.PassWorkbench"/>
    <glob pattern="*.pwbrun"/>
  </mime-type>
</mime-info>
