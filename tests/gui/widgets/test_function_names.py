from workbench.gui.widgets.function_names import FunctionComboBox


def test_a_narrow_box_shows_the_part_of_a_name_that_differs(qtbot):
    box = FunctionComboBox()
    qtbot.addWidget(box)
    for n in range(3):
        name = f"fused_conv2d_batch_norm_multiply_add{n}_relu_reshape_transpose_cast"
        box.addItem(f"{name} (changed)", name)
    box.setFixedWidth(160)
    box.show()
    for n in range(3):
        box.setCurrentIndex(n)
        assert f"add{n}" in box.label and box.fontMetrics().horizontalAdvance(box.label) < 160
